name: containers
x-engines: &engines [docker, podman, nerdctl]
rules:
  - id: docker/volume-rm
    description: Deleting volumes
    reason: "{command} would delete volumes, with the databases and files in them. Leave the volumes, or ask the user."
    selector:
      - {binary: *engines, words: [volume rm|remove|prune, compose down|rm -v|--volumes, stack rm|remove|down]}
      - {binary: [docker-compose, podman-compose], words: [down|rm -v|--volumes]}
    examples:
      match: [docker volume rm pgdata, docker compose -f dev.yml down -v, podman volume prune --force]
      miss: [docker compose down, docker volume ls]
  - id: docker/system-prune
    description: Pruning containers, all images or volumes across every project
    reason: "{command} would delete what other projects on this machine keep there. Remove what you made by name."
    selector:
      - {binary: *engines, words: [system prune|reset, container prune, image prune -a|--all, machine rm|reset]}
      - {binary: [colima, minikube, limactl, multipass, orb], words: [delete|purge|reset]}
    examples:
      match: [docker system prune -af, docker image prune -a]
      miss: [docker system df, docker image prune -f]
  - id: docker/rm-force
    description: Removing or killing containers and images in bulk
    reason: "{command} would hit containers that other projects use. Name the ones that you made."
    selector:
      - {binary: *engines, words: ["rm|rmi|kill|stop ** <?>", "container|image rm|kill|stop ** <?>"], rawPattern: '(docker|podman|nerdctl) (ps|images|container ls|image ls)( -\w+| --all| --quiet)* *[)|`]'}
      - {binary: podman, words: [rm|rmi|kill -a|--all]}
    examples:
      match: [docker rm -f $(docker ps -aq), docker ps -q | xargs docker kill]
      miss: [docker rm -f test-db, docker rm -f $(docker ps -aq --filter name=test)]
  - id: docker/run-privileged
    description: Giving a container control of the host
    reason: "{command} gives the container full control of this machine. Mount only the project, or ask the user."
    selector:
      - {binary: *engines, words: [run|create --privileged|--pid=host|--cap-add=all|--cap-add=sys_admin]}
      - {binary: *engines, words: [run|create], arguments: {pattern: '^(/|/etc|/root|/home|/var/run/docker\.sock):/|(src|source)=/,'}}
    examples:
      match: [docker run --privileged alpine, "docker run -v /:/host alpine"]
      miss: ['docker run --rm -v "$PWD":/src alpine']
  - id: docker/exec-root
    description: Entering a container as root
    action: warn
    reason: "{command} runs as root in the container."
    selector: {binary: *engines, words: [exec -u=root|--user=root|-u=0|--user=0]}
    examples:
      match: [docker exec -u root app id]
      miss: [docker exec app id]
  - id: docker/swarm
    description: Removing swarm services, nodes or secrets
    reason: "{command} would take down something that is deployed. Ask the user."
    selector: {binary: docker, words: [service|node|secret|config rm|remove, swarm leave]}
    examples:
      match: [docker service rm web]
      miss: [docker service ls]
  - id: kubernetes/delete
    description: Deleting Kubernetes resources, other than a named pod or job
    reason: "{command} would delete resources from whichever cluster is selected. Look with --dry-run=server, and ask the user."
    selector: {binary: &kubectl [kubectl, oc, k, microk8s.kubectl], words: [delete*, replace --force, apply --prune]}
    unless: {words: ["delete pod|pods|po|job|jobs * !--all|-A|--all-namespaces|-l|--selector|--force", "delete pod/*|job/* !--force"]}
    examples:
      match: [kubectl delete namespace shop, kubectl -n shop delete pvc data, kubectl delete pods --all]
      miss: [kubectl delete pod web-5d9, kubectl delete ns shop --dry-run=client, kubectl auth can-i delete pods]
  - id: kubernetes/disrupt
    description: Draining nodes, scaling to zero or deleting a cluster
    reason: "{command} would take running services down. Ask the user."
    selector:
      - {binary: *kubectl, words: [drain|cordon, adm drain|cordon, scale --replicas=0, "taint ** *:noexecute"]}
      - {binary: [eksctl, kops, k3d, talosctl, kubeadm, rosa, clusterctl], words: [delete|reset, cluster delete|destroy]}
    examples:
      match: [kubectl drain node-1, kubectl scale deploy/web --replicas=0, eksctl delete cluster --name prod]
      miss: [kubectl scale deploy/web --replicas=3, kubectl uncordon node-1]
  - id: kubernetes/uninstall
    description: Uninstalling or rolling back a release
    reason: "{command} would remove or replace what is deployed, and perhaps its volumes. Ask the user."
    selector:
      - {binary: [helm, helmfile], words: [uninstall|delete|del|un|destroy|rollback]}
      - {binary: [argocd, flux, istioctl, linkerd, skaffold, kapp, velero, nomad], words: ["** delete|uninstall|purge", job stop, stop]}
    examples:
      match: [helm uninstall api -n live, argocd app delete shop]
      miss: [helm uninstall api --dry-run, helm repo remove stable, helm list]
  - id: vm/destroy
    description: Destroying virtual machines
    reason: "{command} would delete a machine and its disk. Ask the user."
    selector:
      - {binary: [vagrant, virsh, qm, pct, lxc, incus, vboxmanage, govc], words: [destroy|undefine|delete|unregistervm|vol-delete|pool-delete|snapshot-delete|vm.destroy]}
      - {binary: wsl, words: [--unregister]}
    examples:
      match: [vagrant destroy -f, virsh undefine db]
      miss: [vagrant status]
