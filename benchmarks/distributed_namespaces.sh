#!/bin/sh
# Run a script as two "machines": network namespaces that are joined to each other and to nothing
# else, each with a folder of its own. It needs root, and removes both namespaces afterwards.
#
#     benchmarks/distributed_namespaces.sh "$PWD/examples/distributed.py" [ARGS]...
set -eu

first=regrad-$$-0 second=regrad-$$-1 folder=$(mktemp -d)
trap 'ip netns delete $first; ip netns delete $second; rm -r "$folder"' EXIT
trap 'exit 130' INT TERM
ip netns add $first
ip netns add $second
ip link add wire netns $first type veth peer name wire netns $second

machine() {
    index=$1 space=regrad-$$-$1
    shift
    ip -n $space address add 10.77.0.$((index + 1))/24 dev wire
    ip -n $space link set wire up
    ip -n $space link set lo up
    mkdir "$folder/$index"
    cd "$folder/$index"
    exec ip netns exec $space regrad launch -n 1 --machines 2 --machine $index \
        --coordinator 10.77.0.1:7500 "$@"
}

machine 1 "$@" &
status=0
(machine 0 "$@") || status=$?
wait $! || status=$?
for space in $first $second; do
    echo "$space sent $(ip netns exec $space cat /sys/class/net/wire/statistics/tx_bytes) bytes"
done
exit $status
