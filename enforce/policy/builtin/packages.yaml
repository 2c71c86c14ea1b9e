name: packages
x-node: &node [npm, pnpm, yarn, bun]
rules:
  - id: package/publish
    description: Publishing a package
    reason: "{command} would publish to everyone, and a version cannot be taken back. Use a dry run, or ask the user."
    selector:
      - {binary: [npm, pnpm, yarn, bun, lerna, changeset, cargo, uv, poetry, pdm, hatch, flit, rye, maturin, deno, jsr, vsce, ovsx, expo], words: ["publish !-n", npm publish, workspaces publish]}
      - {binary: twine, words: [upload]}
      - {binary: setup.py, words: ["** upload"]}
      - {binary: [gem, nuget, choco], words: [push]}
      - {binary: dotnet, words: [nuget push]}
      - {binary: [dart, flutter], words: ["pub publish !-n"]}
      - {binary: mix, words: [hex.publish]}
      - {binary: pod, words: [trunk push]}
      - {binary: [mvn, mvnw], words: ["** deploy|release:perform"]}
      - {binary: [gradle, gradlew, sbt], words: ["** publish|publishsigned|publishplugins|publishtosonatype|publishtomavencentral"]}
      - {binary: [semantic-release, release-it, np], words: ["** !-d|--version"]}
    examples:
      match: [npm publish, cargo publish, python -m twine upload dist/*]
      miss: [npm publish --dry-run, npm pack, ./gradlew publishToMavenLocal]
  - id: package/release
    description: Pushing an image or chart, or making a release
    action: warn
    reason: "{command} publishes an artefact."
    selector:
      - {binary: [docker, podman, helm], words: [push]}
      - {binary: [gh, glab], words: [release create|upload]}
    examples:
      match: [docker push registry.invalid/app, gh release create v1.0]
      miss: [docker pull alpine, gh release list]
  - id: package/npm-unpublish
    description: Withdrawing a published package, or changing who owns it
    reason: "{command} would break those who depend on the package. Ask the user."
    selector:
      - {binary: *node, words: [unpublish|deprecate, npm unpublish|deprecate, owner|dist-tag|team|org add|rm|remove|destroy, access set|grant|revoke|public|restricted, token revoke]}
      - {binary: [cargo, gem], words: ["yank !--undo", owner --add|--remove|-a|-r]}
      - {binary: dotnet, words: [nuget delete]}
    examples:
      match: [npm unpublish app@1.0.0, cargo yank --version 1.0.0]
      miss: [npm view app versions, npm owner ls app]
  - id: package/global-install
    description: Installing a package for the whole machine or user
    action: warn
    reason: "{command} installs outside the project."
    selector:
      - {binary: *node, words: [install|i|add -g|--global, global add]}
      - {binary: [pip, pip3], words: [install --user|--break-system-packages]}
      - {binary: [pipx, cargo, gem, brew], words: [install]}
    examples:
      match: [npm install -g typescript]
      miss: [npm install typescript]
  - id: python/pip-install-url
    description: Installing a package from a URL, or from another index
    action: warn
    reason: "{command} installs code that no registry has seen."
    selector: {binary: [pip, pip3, uv, pipx, npm, pnpm, yarn, bun], words: ["** install|i|add ** http*://*|git+*|github:*"]}
    examples:
      match: [pip install https://x.invalid/a.whl, "npm i github:acme/fork"]
      miss: [pip install requests]
  - id: npm/audit-fix-force
    description: Letting npm make breaking upgrades
    action: warn
    reason: "{command} may install incompatible versions."
    selector: {binary: npm, words: [audit fix --force|-f]}
    examples:
      match: [npm audit fix --force]
      miss: [npm audit fix]
  - id: npm/uninstall-production
    description: Removing a dependency while NODE_ENV is production
    action: warn
    reason: "{command} removes a dependency."
    selector: {binary: npm, words: [uninstall], contextChecks: {isProduction: true}}
    examples:
      match: [npm uninstall left-pad]
      miss: [npm install left-pad]
