# Every form of the Aegis format.
name: team
version: "2.0"
rules:
  - id: team/helm-live
    description: Upgrading in the live namespace
    example: helm upgrade api -n live
    category: deploy
    severity: error
    action: review
    reason:
      zh: 线上服务
      en: This changes a live service.
    selector:
      binary: helm
      subcommands: [upgrade]
      flags: { anyOf: [n, namespace], noneOf: [dry-run] }
      arguments:
        - pattern: "(?i)^live$"
  - id: team/groups
    action: deny
    selector:
      binary: [sync-tool, ./bin/push-tool]
      flags:
        allOf: [x]
        allGroups: [[r, recursive], [f, force]]
  - id: team/position
    action: block
    selector:
      binary: mover
      arguments: [{pattern: ^/srv, anyPosition: false, position: 1}]
  - id: team/pipe
    action: warn
    selector:
      binary: dumper
      hasPipes: true
      anySegment: {binary: uploader, flags: {anyOf: [public]}}
  - id: team/text
    selector:
      fullCommandPattern: 'AWS_PROFILE=prod\b'
  - id: team/redirect
    selector: {binary: reporter, hasRedirects: true, hasLogicalOperators: false}
  - id: team/branch
    selector:
      binary: committer
      contextChecks: {gitBranch: [main], isProduction: true}
  - id: team/older
    action: block
    conditions:
      binary: cargo
      subcommand: [clean, fix]
      hasFlags: [f]
      forbiddenFlags: [offline]
      argumentPatterns: ['^core$']
  - description: No id, so one is made from this text
    action: warn
    selector: {binary: nameless}
