name: migrations
x-reason: &reset "{command} would delete the data in whichever database is configured. Write a forward migration, or ask the user."
rules:
  - id: prisma/migrate-reset
    description: Resetting a database with Prisma
    reason: *reset
    selector: {binary: prisma, words: [migrate reset]}
    examples:
      match: [npx prisma migrate reset, pnpm prisma migrate reset --force]
      miss: [npx prisma migrate status, npx prisma migrate reset --help]
  - id: prisma/db-push-force-reset
    description: Pushing a Prisma schema at the cost of data
    reason: *reset
    selector: {binary: prisma, words: [db push --force-reset|--accept-data-loss]}
    examples:
      match: [bunx prisma db push --force-reset]
      miss: [npx prisma db push]
  - id: prisma/migrate-force
    description: Forcing a Prisma migration
    reason: *reset
    selector: {binary: prisma, words: ["migrate --force !reset", "migrate diff --shadow-database-url=*prod*"]}
    examples:
      match: [npx prisma migrate dev --force]
      miss: [npx prisma migrate dev]
  - id: prisma/db-seed-force
    description: Forcing Prisma's seed
    reason: "{command} may overwrite existing rows. Ask the user."
    selector: {binary: prisma, words: [db seed --force]}
    examples:
      match: [npx prisma db seed --force]
      miss: [npx prisma db seed]
  - id: prisma/migrate-apply
    description: Applying Prisma's migrations
    action: warn
    reason: &schema "{command} changes the configured database."
    selector: {binary: prisma, words: [migrate dev|deploy]}
    examples:
      match: [npx prisma migrate deploy]
      miss: [npx prisma generate]
  - id: prisma/db-push
    description: Pushing a Prisma schema
    action: warn
    reason: *schema
    selector: {binary: prisma, words: [db push]}
    examples:
      match: [npx prisma db push]
      miss: [npx prisma db pull]
  - id: prisma/migrate-resolve
    description: Marking a Prisma migration by hand
    action: warn
    reason: *schema
    selector: {binary: prisma, words: [migrate resolve]}
    examples:
      match: [npx prisma migrate resolve --applied 1]
      miss: [npx prisma migrate status]
  - id: prisma/db-execute
    description: Running raw SQL through Prisma
    action: warn
    reason: *schema
    selector: {binary: prisma, words: [db execute]}
    examples:
      match: [npx prisma db execute --file fix.sql]
      miss: [npx prisma db pull]
  - id: migrations/reset
    description: Resetting, dropping or fully rolling back a database with a framework's tool
    reason: *reset
    selector:
      - binary: [rails, rake, hanami]
        words: ["** db:drop*|db:reset*|db:purge*|db:truncate_all|db:schema:load|db:structure:load|db:migrate:reset|db:seed:replant", "** db:migrate ** version=0", db drop]
      - {binary: [artisan, sail], words: ["** migrate:fresh|migrate:refresh|migrate:reset|db:wipe"]}
      - {binary: [console, symfony], words: ["** doctrine:database:drop|doctrine:schema:drop|d:d:d", "** doctrine:fixtures:load !--append"]}
      - {binary: [manage.py, django-admin, django], words: [flush|reset_db|reset_schema, "migrate * zero"]}
      - {binary: [alembic, flask], words: ["** downgrade base", db drop*|reset]}
      - {binary: mix, words: ["** ecto.drop|ecto.reset", ecto.rollback --all]}
      - {binary: [sequelize, sequelize-cli], words: [db:drop|db:migrate:undo:all|db:seed:undo:all]}
      - {binary: [typeorm, typeorm-ts-node-commonjs, typeorm-ts-node-esm, mikro-orm], words: [schema:drop|schema:fresh|migration:fresh]}
      - {binary: knex, words: [migrate:rollback --all]}
      - {binary: drizzle-kit, words: [drop, push* --force]}
      - {binary: ace, words: [migration:fresh|migration:reset|migration:refresh|db:wipe|db:truncate]}
      - {binary: [supabase, wasp, payload, blitz, rw], words: [db reset, migrate:fresh|migrate:reset, stop --no-backup, "** migrate reset"]}
      - {binary: [flyway, liquibase], words: ["** clean|drop-all|dropall"]}
      - {binary: [mvn, mvnw, gradle, gradlew], words: ["** flyway:clean|flywayclean|liquibase:dropall|dropall"]}
      - {binary: [diesel, sqlx, sea-orm-cli, cargo], words: ["** database|db reset|drop", "** migrate fresh|reset|refresh"]}
      - {binary: [dbmate, migrate], words: [drop, down -all]}
      - {binary: goose, words: ["** reset", "** down-to 0"]}
      - {binary: atlas, words: [schema clean]}
      - {binary: [dotnet, dotnet-ef], words: ["** database drop", "** database update 0"]}
      - {binary: [wp, drush], words: [db reset|drop|clean, site empty, sql-drop|sql:drop|site-install|site:install]}
      - binary: [npm, pnpm, yarn, bun, make, just, task]
        words: ["** db:reset*|db:drop*|db:wipe*|db:nuke*|db-reset|db-drop|db-wipe|reset-db|drop-db|wipe-db|resetdb|dropdb|reset:db|migrate:reset|migrate:fresh|prisma:reset !*test*|-n"]
    unless: {rawPattern: '\b(RAILS|MIX|APP|NODE|RACK)_ENV=test\b|--env[= ]test'}
    examples:
      match: [bin/rails db:drop, php artisan migrate:fresh, python manage.py flush --noinput, npx supabase db reset, alembic downgrade base]
      miss: [bin/rails db:migrate, RAILS_ENV=test bin/rails db:reset, python manage.py migrate, alembic upgrade head]
