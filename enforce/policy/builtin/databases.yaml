name: databases
x-statements:
  drop: &drop '(^|/\*!\d*\s*|\bbegin\s+)(drop\s+(database|schema|(foreign\s+)?table|tablespace|keyspace|owned|materialized\s+view|user|role|warehouse|dataset|partition)\b|truncate\s)|^drop\s.*\bcascade$'
  unqualified: &unqualified '^(explain\s+\(?analy[sz]e[^()]*?\)?\s*)?(with\s.*\)\s*)?(delete\s+from\s|delete\s+\w+\s+from\s|update\s+\S+\s+((as\s+)?\w+\s+)?set\s)'
  # A WHERE that no unmatched bracket follows, and so is not a subquery's.
  qualified: &qualified {effect: {target: '\b(where|limit)\b([^()]|\(([^()]|\(([^()]|\(([^()]|\(.*\))*\))*\))*\))*$'}}
  always: &always '^(delete|update)\s.*\bwhere\s+(1|true|1\s*=\s*1|\w+\s*>=?\s*-?[01]|\w+\s+is\s+not\s+null)$|^(delete|update)\s.*\bor\s+1\s*=\s*1\b'
  column: &column '^alter\s+table\s.*\bdrop\s+(column\b|partition\b|[^\s,]+\s*($|,|cascade))'
  default: &default {effect: {target: '\bdrop\s+(default|not\s+null)$'}}
x-clients:
  mysql: &mysql [mysql, mariadb, mycli]
  sqlite: &sqlite [sqlite, sqlite3]
x-reasons:
  drop: &dropped "`{target}` would destroy that data for good. Take a dump first, or ask the user."
  rows: &rows "`{target}` changes every row of the table. Add a WHERE clause that picks some, or ask the user."
rules:
  - id: sql/drop
    description: Dropping or truncating a database, schema, table or role
    reason: *dropped
    selector: {effect: {kind: query, target: *drop}}
    unless: [{binary: *mysql}, {binary: *sqlite}]
    examples:
      match: [psql -c 'DROP TABLE users', "echo 'truncate orders;' | psql shop", "python3 -c 'cur.execute(\"DROP SCHEMA app CASCADE\")'"]
      miss: ["psql -c \"SELECT 'DROP TABLE users'\"", "psql -c 'BEGIN; DROP TABLE t; ROLLBACK'", echo 'DROP TABLE t;' > down.sql]
  - id: sql/unqualified-write
    description: A DELETE or UPDATE of every row
    reason: *rows
    selector: {effect: {kind: query, target: *unqualified}}
    unless: [*qualified, {binary: *mysql}, {binary: *sqlite}]
    examples:
      match: [psql -c 'DELETE FROM users', psql -c 'UPDATE users SET admin = true', psql -c 'UPDATE a SET b = (SELECT c FROM d WHERE e)', psql -c 'EXPLAIN ANALYZE DELETE FROM a']
      miss: [psql -c 'DELETE FROM users WHERE id = 7', psql -c 'DELETE FROM a WHERE b IN (SELECT max(c) FROM d WHERE e)', psql -c 'EXPLAIN DELETE FROM a']
  - id: sql/always-true
    description: A DELETE or UPDATE whose condition holds for every row
    reason: *rows
    selector: {effect: {kind: query, target: *always}}
    examples:
      match: [psql -c 'DELETE FROM users WHERE 1=1']
      miss: [psql -c 'DELETE FROM users WHERE id = 1']
  - id: sql/drop-column
    description: Dropping a column or partition
    reason: *dropped
    selector: {effect: {kind: query, target: *column}}
    unless: [*default, {binary: *mysql}, {binary: *sqlite}]
    examples:
      match: [psql -c 'ALTER TABLE users DROP COLUMN email']
      miss: [psql -c 'ALTER TABLE users ALTER email DROP NOT NULL', psql -c 'ALTER TABLE users DROP CONSTRAINT fk']
  - id: sql/admin-tools
    description: Dropping or overwriting a database with its own tools
    reason: "{command} would destroy or overwrite a database. Take a dump first, or ask the user."
    selector:
      - {binary: [dropdb, dropuser, pg_dropcluster, pg_resetwal], words: ["*"]}
      - {binary: pg_restore, words: ["-c|--clean !-l|--list"]}
      - {binary: [mysqladmin, mariadb-admin], words: ["** drop|shutdown"]}
      - {binary: mongorestore, words: [--drop]}
      - {binary: mongoimport, words: [--drop]}
      - {binary: [etcdctl, consul], words: ["del|rm --prefix|--from-key|-r|--recursive", kv delete -recurse, member remove, snapshot restore, leave|force-leave]}
      - {binary: influx, words: ["** delete"]}
      - {binary: nodetool, words: [decommission|removenode|assassinate|clearsnapshot]}
    examples:
      match: [dropdb shop, pg_restore --clean -d shop dump, mysqladmin -u root drop shop]
      miss: [createdb shop, pg_restore -l dump]
  - id: nosql/drop
    description: Emptying Redis, MongoDB or a graph database
    reason: *dropped
    selector:
      - effect: {kind: query, target: '^(flushall|flushdb|shutdown|(del|unlink)\s+\S*\*|cluster\s+reset|debug\s+(segfault|reload))|\b(flushall|flushdb)\('}
      - effect: {kind: query, target: '\b(drop_?database|drop_all|destroy_all|delete_all|dropAllUsers)\b|\.drop\(\)|\.(deleteMany|remove|updateMany)\(\s*(\{\s*\}\s*[,)]|\))'}
      - effect: {kind: query, target: '^match\s*\(\w+\)\s*(detach\s+)?delete\b'}
    examples:
      match: [redis-cli FLUSHALL, "mongosh shop --eval 'db.orders.deleteMany({})'", "redis-cli --scan | xargs redis-cli del"]
      miss: [redis-cli get flushall, "mongosh --eval 'db.orders.deleteMany({id: 7})'", "redis-cli del session:1"]
  - id: mysql/drop-schema
    description: Dropping or truncating in MySQL
    reason: *dropped
    selector: {binary: *mysql, effect: {kind: query, target: *drop}}
    examples:
      match: [mysql -e 'DROP DATABASE shop', "mysql --execute='truncate table t'"]
      miss: [mysql -e 'SHOW TABLES']
  - id: mysql/unqualified-write
    description: A DELETE or UPDATE of every row in MySQL
    reason: *rows
    selector: {binary: *mysql, effect: {kind: query, target: *unqualified}}
    unless: *qualified
    examples:
      match: [mysql shop -e 'DELETE FROM users']
      miss: [mysql shop -e 'DELETE FROM users WHERE id = 7']
  - id: mysql/drop-column
    description: Dropping a column in MySQL
    reason: *dropped
    selector: {binary: *mysql, effect: {kind: query, target: *column}}
    unless: *default
    examples:
      match: [mysql -e 'ALTER TABLE users DROP email']
      miss: [mysql -e 'ALTER TABLE users DROP INDEX by_email']
  - id: mysql/privilege-reset
    description: Resetting replication, or purging its logs
    reason: "`{target}` breaks replication and point-in-time recovery. Ask the user."
    selector: {binary: *mysql, effect: {kind: query, target: '^(reset\s+(master|slave|replica|binary)|purge\s+(binary|master)\s+logs)'}}
    examples:
      match: [mysql -e 'RESET MASTER']
      miss: [mysql -e 'SHOW MASTER STATUS']
  - id: mysql/grant-all
    description: Granting or revoking all privileges
    reason: "`{target}` changes who controls the database. Grant what is needed, or ask the user."
    selector: {binary: *mysql, effect: {kind: query, target: '^grant\s+all\b.*\bon\s+\*\.\*|^revoke\s+all\b'}}
    examples:
      match: ["mysql -e \"GRANT ALL PRIVILEGES ON *.* TO 'app'\""]
      miss: ["mysql -e \"GRANT SELECT ON shop.* TO 'app'\""]
  - id: mysql/set-global
    description: Changing a server-wide variable
    action: warn
    reason: "`{target}` affects every client of the server."
    selector: {binary: *mysql, effect: {kind: query, target: '^set\s+(global|persist|@@global)'}}
    examples:
      match: [mysql -e 'SET GLOBAL read_only = 1']
      miss: [mysql -e 'SET NAMES utf8mb4']
  - id: mysql/outfile
    description: Having the server write a file
    action: warn
    reason: "`{target}` writes a file on the database's machine."
    selector: {binary: *mysql, effect: {kind: query, target: '\binto\s+(outfile|dumpfile)\b'}}
    examples:
      match: ["mysql -e \"SELECT * FROM t INTO OUTFILE '/tmp/t'\""]
      miss: [mysql -e 'SELECT * FROM t']
  - id: mysqldump/system-dump
    description: Dumping every database, with its accounts
    action: warn
    reason: "{command} copies every database, password hashes included."
    selector: {binary: [mysqldump, mariadb-dump], words: [-A|--all-databases, information_schema|performance_schema]}
    examples:
      match: [mysqldump --all-databases]
      miss: [mysqldump shop]
  - id: sqlite/drop-schema
    description: Dropping a table in SQLite
    reason: *dropped
    selector: {binary: *sqlite, effect: {kind: query, target: *drop}}
    examples:
      match: [sqlite3 data/production.db 'DROP TABLE users']
      miss: ["sqlite3 :memory: 'DROP TABLE users'", sqlite3 data/production.db .tables]
  - id: sqlite/unqualified-delete
    description: A DELETE or UPDATE of every row in SQLite
    reason: *rows
    selector: {binary: *sqlite, effect: {kind: query, target: *unqualified}}
    unless: *qualified
    examples:
      match: [sqlite3 data/production.db 'DELETE FROM users;']
      miss: [sqlite3 data/production.db 'DELETE FROM users WHERE id = 7']
  - id: sqlite/drop-column
    description: Dropping a column in SQLite
    reason: *dropped
    selector: {binary: *sqlite, effect: {kind: query, target: *column}}
    examples:
      match: [sqlite3 app.db 'ALTER TABLE users DROP COLUMN email']
      miss: [sqlite3 app.db 'ALTER TABLE users ADD COLUMN email']
  - id: sqlite/dump
    description: Dumping a SQLite database
    action: warn
    reason: "{command} prints all of the database."
    selector: {binary: *sqlite, effect: {kind: query, target: '^\.dump'}}
    examples:
      match: [sqlite3 app.db .dump]
      miss: [sqlite3 app.db .schema]
  - id: sqlite/read-sql-file
    description: Running a file of SQL in SQLite
    action: warn
    reason: "{command} runs the statements of a file."
    selector: {binary: *sqlite, effect: {kind: query, target: '^\.read\s'}}
    examples:
      match: [sqlite3 app.db '.read seed.sql']
      miss: [sqlite3 app.db .tables]
  - id: sqlite/copy-db-file
    description: Copying a SQLite file, which may be in use
    action: warn
    reason: "{command} may copy a database in the middle of a write. `sqlite3 FILE .backup` is safe."
    selector: {binary: cp, arguments: {pattern: '\.(db|sqlite3?)$'}}
    examples:
      match: [cp data/production.db /tmp/copy.db]
      miss: [cp db.js /tmp/]
  - id: sqlite/pragma-security
    description: Changing SQLite's durability or integrity checks
    action: warn
    reason: "`{target}` changes how safely the database is written."
    selector: {binary: *sqlite, effect: {kind: query, target: '^pragma\s+(journal_mode|synchronous|wal_checkpoint|foreign_keys|writable_schema)\s*='}}
    examples:
      match: [sqlite3 app.db 'PRAGMA synchronous = OFF']
      miss: [sqlite3 app.db 'PRAGMA table_info(users)']
