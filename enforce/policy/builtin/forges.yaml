name: forges
rules:
  - id: forge/delete
    description: Deleting or exposing repositories, releases, issues, secrets and keys
    reason: "{command} would delete or expose something on the forge, for everyone. Ask the user."
    selector:
      binary: [gh, glab, tea, hub]
      words:
        - repo|project|release|issue|secret|variable|gist|ssh-key|gpg-key|label|codespace|run|snippet delete|delete-asset|remove
        - repo archive|transfer|rename
        - repo deploy-key delete
        - repo edit --visibility
        - repo sync --force
        - pr merge --admin
        - api -X=delete|--method=delete|-XDELETE
        - api graphql -f=*mutation*delete*
    examples:
      match: [gh repo delete acme/shop --yes, gh api -X DELETE repos/acme/shop/branches/main/protection, gh repo edit --visibility public]
      miss: [gh pr merge 7 --squash --delete-branch, gh issue create --title 'repo delete fails', gh api repos/acme/shop]
  - id: mcp/destructive
    description: An MCP tool whose name says that it destroys something
    reason: "{program} would destroy something outside the project. Ask the user."
    selector: {effect: {kind: mcp, target: '\b(delete|destroy|drop|purge|terminate|truncate|wipe|flush|unpublish|reset (database|db|branch)|force push)\b'}}
    unless: {effect: {target: '^(get|list|read|search|describe|find)\b|\b(drag|comment|reaction|label|todo|cookies?|breakpoint|observations|pending|lines?|symbol|cell)\b'}}
