#!/usr/bin/env bash
# Runs a command with a private one-node Slurm cluster, which listens on loopback only. It needs root,
# and Debian's munge, slurmctld, slurmd and slurm-client.
set -euo pipefail

host=$(hostname -s)
# The daemons bind to the address that $host resolves to, so it must be a loopback address.
if [[ $(getent ahostsv4 "$host" | awk 'NR == 1 { print $1 }') != 127.* ]]; then
  echo "error: $host does not resolve to a loopback address" >&2
  exit 1
fi

state_directory=$(mktemp -d)
daemon_pids=()
stop_daemons() {
  for pid in "${daemon_pids[@]}"; do
    kill "$pid" || continue
    wait "$pid" || true
  done
  rm -rf "$state_directory"
}
trap stop_daemons EXIT
start_daemon() {
  "$@" >"$state_directory/$1.log" 2>&1 &
  daemon_pids=("$!" "${daemon_pids[@]}")
}

mkdir "$state_directory/state" "$state_directory/spool"
export SLURM_CONF=$state_directory/slurm.conf
cat >"$SLURM_CONF" <<CONF
ClusterName=dotcheck
SlurmctldHost=$host(127.0.0.1)
NodeName=$host NodeAddr=127.0.0.1 CPUs=2
PartitionName=main Nodes=ALL Default=YES State=UP
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmctldPort=16817
SlurmdPort=16818
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket=$state_directory/munge.socket
StateSaveLocation=$state_directory/state
SlurmdSpoolDir=$state_directory/spool
SlurmctldPidFile=$state_directory/slurmctld.pid
SlurmdPidFile=$state_directory/slurmd.pid
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
MailProg=/bin/true
CONF

mungekey --create --keyfile="$state_directory/munge.key"
start_daemon munged --foreground --force --key-file="$state_directory/munge.key" --socket="$state_directory/munge.socket" \
  --pid-file="$state_directory/munge.pid" --seed-file="$state_directory/munge.seed"
start_daemon slurmctld -D
start_daemon slurmd -D
deadline=$((SECONDS + 90))
until [[ $(timeout 10 sinfo --noheader --format=%t 2>/dev/null) == idle ]]; do
  if ((SECONDS > deadline)); then
    tail "$state_directory"/*.log >&2
    echo "error: Slurm did not start within 90 seconds" >&2
    exit 1
  fi
  sleep 0.5
done

"$@"
