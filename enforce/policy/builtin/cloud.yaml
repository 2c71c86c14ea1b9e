name: cloud
x-reason: &destroy "{command} would destroy cloud resources or their data, which cannot be undone from here. List them first, and ask the user."
rules:
  - id: infra/destroy
    description: Destroying infrastructure, or editing its state
    reason: "{command} would destroy real infrastructure, or lose track of it. Show the plan, and ask the user."
    selector:
      - binary: &terraform [terraform, tofu, terragrunt]
        words: ["destroy|taint|force-unlock", run-all|run destroy, apply -destroy|--destroy, state rm|push|mv|replace-provider, workspace delete]
      - {binary: pulumi, words: [destroy|down, stack rm, state delete|unprotect]}
      - {binary: [cdk, cdktf, cdk8s, sam, serverless, sls, sst, amplify, copilot, azd, eb], words: ["destroy|delete|remove|down|terminate", "app|env|svc delete|remove"]}
    examples:
      match: [terraform destroy, terraform -chdir=prod state rm aws_db_instance.main, npx cdk destroy --all]
      miss: [terraform plan -destroy, terraform state list, terraform destroy -help]
  - id: infra/apply
    description: Applying an infrastructure plan, which may replace or delete resources
    reason: "{command} changes real infrastructure, and may replace or delete parts of it. Show the plan, and ask the user."
    selector:
      - {binary: *terraform, words: ["apply !-destroy|--destroy", run-all|run apply]}
      - {binary: pulumi, words: [up|update -y|--yes|-f|--skip-preview]}
      - {binary: cdk, words: [deploy --require-approval=never]}
      - {binary: cdktf, words: [deploy --auto-approve]}
    examples:
      match: [terraform apply -auto-approve, pulumi up --yes]
      miss: [terraform plan, pulumi preview]
  - id: cloud/aws
    description: Deleting, terminating or purging on AWS
    reason: *destroy
    selector:
      binary: aws
      words:
        - "* delete*|terminate-*|purge-*|deregister-*|batch-delete-*|force-delete-*|schedule-key-deletion|disable-key|close-account|leave-organization|remove-account-*|release-*"
        - "* stop-instances|stop-db-*|stop-logging|reboot-*|detach-*|revoke-*|disable-*"
        - "route53 change-resource-record-sets --change-batch=*delete*"
    unless: {words: ["* delete-message*|delete-tags|delete-change-set"]}
    examples:
      match: [aws ec2 terminate-instances --instance-ids i-1, aws --profile prod rds delete-db-instance --db-instance-identifier shop]
      miss: [aws ec2 describe-instances, aws ec2 terminate-instances --dry-run, aws s3 cp delete-me.txt s3://b/]
  - id: cloud/delete
    description: A destructive verb of a cloud's or host's command line
    reason: *destroy
    selector:
      - binary: [gcloud, az, doctl, hcloud, linode-cli, linode, vultr-cli, scw, oci, ibmcloud, openstack, civo, exo, aliyun, yc, databricks, snow, confluent,
          fly, flyctl, railway, render, vercel, netlify, wrangler, supabase, neon, neonctl, pscale, turso, upstash, atlas, koyeb, modal, fastly, stripe, cf, convex, eas]
        words: ["** delete|destroy|purge|terminate|rm|remove|*-delete|delete-*|*:delete|*:destroy"]
      - {binary: [heroku, dokku, firebase], words: ["*:delete|*:destroy|*:reset|*:remove|*:disable|destroy|pg:killall|pg:backups:restore|pg:push|pg:copy"]}
      - {binary: railway, words: [down]}
      - {binary: [fly, flyctl, supabase], words: [secrets unset]}
      - {binary: bq, words: [rm, load|query|cp --replace]}
      - {binary: [gcloud, az], words: ["** instances|vm stop|reset|deallocate"]}
    unless: {words: ["config|configure|components|extension|alias|completion|context|help", "** list|describe|show|logs|read"]}
    examples:
      match: [gcloud sql instances delete shop, az group delete -n prod --yes, fly volumes destroy vol_1, heroku pg:reset DATABASE, vercel rm shop]
      miss: [gcloud compute instances list --filter delete, az group show -n prod, gcloud components remove beta]
  - id: cloud/expose
    description: Opening cloud resources to everyone, or granting full rights
    reason: "{command} would open access to everyone, or grant full control. Ask the user."
    selector:
      - {binary: [aws, gcloud, gsutil, az], words: ["** authorize-*-ingress|create|update|add-iam-policy-binding|put-*|attach-*|ch"],
         rawPattern: '0\.0\.0\.0/0|\ballUsers\b|public-read|AdministratorAccess|roles/owner'}
      - {binary: [kubectl, oc], words: [create clusterrolebinding --clusterrole=cluster-admin]}
    examples:
      match: [aws ec2 authorize-security-group-ingress --port 22 --cidr 0.0.0.0/0]
      miss: [aws ec2 authorize-security-group-ingress --port 22 --cidr 10.0.0.0/8]
  - id: cloud/deploy
    description: Deploying to production
    action: warn
    reason: "{command} changes what is deployed."
    selector:
      - {binary: [vercel, netlify], words: [--prod]}
      - {binary: [fly, flyctl, firebase, wrangler, serverless, sls, sam, cdk, kamal], words: [deploy]}
    examples:
      match: [vercel --prod, fly deploy]
      miss: [vercel dev]
  - id: storage/delete
    description: Deleting from object storage, or syncing deletions to it
    reason: "{command} would delete stored objects. Look with a dry run first, and ask the user."
    selector:
      - {binary: aws, words: [s3 rm|rb, s3 sync --delete]}
      - {binary: gsutil, words: [rm|rb, "rsync -d !-n"]}
      - {binary: gcloud, words: [storage rsync --delete-unmatched-*]}
      - {binary: rclone, words: ["delete|deletefile|purge|sync|cleanup|rmdirs !-n"]}
      - {binary: [s3cmd, s5cmd, mc, mcli, azcopy, b2, ossutil], words: [rm|rb|del|remove|delete-*, sync|mirror --delete*|--remove, bucket delete]}
      - {binary: [hdfs, hadoop], words: [-rm|-rmr|-format]}
      - {binary: [ceph, rbd, rados], words: ["** rm|delete|purge|rmpool"]}
    examples:
      match: [aws s3 rm s3://shop --recursive, aws s3 sync dist s3://site --delete, "rclone purge remote:backups"]
      miss: [aws s3 rm s3://shop --recursive --dryrun, aws s3 sync dist s3://site, "rclone copy dist remote:site"]
  - id: storage/backups
    description: Deleting backups
    reason: "{command} would delete backups, the last means of recovery. Ask the user."
    selector:
      - {binary: [restic, rustic, borg, borgmatic, kopia, duplicity, pgbackrest, wal-g, barman, timeshift, tmutil, snapper],
         words: ["** forget|prune|delete*|remove*|expire|stanza-delete|disable|thinlocalsnapshots !-n", --delete*]}
      - {binary: [vssadmin, wbadmin], words: [delete]}
    examples:
      match: [restic forget --keep-last 1 --prune, tmutil deletelocalsnapshots /]
      miss: [restic snapshots, borg prune --dry-run repo]
  - id: queues/purge
    description: Deleting or purging queues and topics
    reason: "{command} would lose messages that have not been handled. Ask the user."
    selector:
      - {binary: [kafka-topics, kafka-topics.sh, kafka-consumer-groups, kafka-consumer-groups.sh], words: [--delete, --reset-offsets --execute]}
      - {binary: [kafka-delete-records, kafka-delete-records.sh], words: [--offset-json-file]}
      - {binary: [rabbitmqctl, rabbitmqadmin], words: [delete*|purge*|reset|force_reset|stop*|forget_cluster_node]}
      - {binary: [nats, rpk, pulsar-admin, kaf, temporal], words: ["** delete|del|rm|purge|truncate|trim-prefix"]}
      - {binary: celery, words: [purge]}
      - {binary: rq, words: [empty]}
    examples:
      match: [kafka-topics.sh --delete --topic orders, rabbitmqctl purge_queue mail, celery -A app purge]
      miss: [kafka-topics.sh --list, rabbitmqctl list_queues]
  - id: search/delete
    description: Deleting a search engine's index
    reason: "{command} would delete indexed documents. Ask the user."
    selector:
      - {binary: [solr, algolia, curator_cli], words: ["** delete*|clear"]}
      - effect: {kind: network, all: [removing], target: ':(7700|8108|8983)/'}
      - {binary: curl, rawPattern: '<delete><query>\*:\*'}
    examples:
      match: [algolia indices clear products, curl -X DELETE localhost:7700/indexes/products]
      miss: [algolia indices list, curl localhost:9200/_cat/indices]
