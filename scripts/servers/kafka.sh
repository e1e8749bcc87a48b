# shellcheck shell=bash
# The Kafka of scripts/stack: Apache's own jars in KRaft mode, each broker also a controller.

kafka_home=${stack:?}/kafka
kafka_pom=${scripts:?}/servers/kafka-pom.xml
kafka_jars=${STACK_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/ciranda}/kafka-$(cksum <"$kafka_pom" | cut -d ' ' -f 1)
# Small and quick to start, since it shares a machine with everything else.
kafka_java=(java -Xms64m -Xmx384m -XX:+UseSerialGC -XX:TieredStopAtLevel=1
    -Djava.net.preferIPv4Stack=true -cp "$kafka_jars/*")
kafka_quiet=-Dorg.slf4j.simpleLogger.defaultLogLevel=error

kafka_exists() { [[ -f $kafka_home/addresses ]]; }

kafka_fetch() {
    need java openjdk-17-jre-headless
    [[ ! -d $kafka_jars ]] || return 0
    need mvn maven
    if ! [[ $(java -version 2>&1) =~ version\ \"([0-9]+) ]] || ((BASH_REMATCH[1] < 17)); then
        fail "Kafka needs Java 17 or later. On Debian or Ubuntu: apt-get install openjdk-17-jre-headless"
    fi
    say "fetching Kafka's jars into $kafka_jars"
    local partial
    mkdir -p "$(dirname "$kafka_jars")"
    partial=$(mktemp -d "$kafka_jars.XXXXXX")
    if ! mvn --batch-mode --quiet --file "$kafka_pom" -DoutputDirectory="$partial" -DincludeScope=runtime \
        org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies >&2; then
        rm -rf "$partial"
        fail "Maven could not fetch Kafka"
    fi
    chmod 755 "$partial"
    # Another checkout may have been quicker.
    if [[ -d $kafka_jars ]]; then rm -rf "$partial"; else mv "$partial" "$kafka_jars"; fi
}

# kafka_select kafka|kafka-N: sets `nodes`, which the functions below act on.
kafka_select() {
    kafka_exists || fail "there is no Kafka here. Run: scripts/stack up kafka"
    IFS=, read -ra addresses <"$kafka_home/addresses"
    if [[ $1 == kafka ]]; then
        read -ra nodes <<<"$(seq -s ' ' "${#addresses[@]}")"
    else
        nodes=("${1#kafka-}")
        ((nodes[0] <= ${#addresses[@]})) || fail "there is no $1: this Kafka has one broker"
    fi
}

broker_pid() { cat "$kafka_home/$1/pid" 2>/dev/null || true; }

broker_is_running() { is_running "$(broker_pid "$1")" "$kafka_home/$1/server.properties"; }

broker_is_ready() {
    broker_is_running "$1" || fail "kafka-$1 did not start: $(grep -m 5 -E 'ERROR|Exception' "$kafka_home/$1/server.log")"
    grep -q 'Kafka Server started' "$kafka_home/$1/server.log"
}

# kafka_create BROKERS
kafka_create() {
    local count=$1 ports node cluster voters='' listed='' jobs=()
    kafka_down
    mkdir "$kafka_home"
    touch "$kafka_home/setup.log"
    # The brokers' ports, and then the controllers'.
    read -ra ports <<<"$(free_ports $((count * 2)))"
    for ((node = 1; node <= count; node++)); do
        [[ -z ${STACK_KAFKA_PORT:-} ]] || ports[node - 1]=$((STACK_KAFKA_PORT + node - 1))
        voters+=,$node@127.0.0.1:${ports[count + node - 1]}
        listed+=,127.0.0.1:${ports[node - 1]}
    done
    cluster=$(openssl rand -hex 11)
    for ((node = 1; node <= count; node++)); do
        mkdir "$kafka_home/$node"
        cat >"$kafka_home/$node/server.properties" <<END
process.roles=broker,controller
node.id=$node
controller.quorum.voters=${voters#,}
controller.listener.names=CONTROLLER
listeners=PLAINTEXT://127.0.0.1:${ports[node - 1]},CONTROLLER://127.0.0.1:${ports[count + node - 1]}
advertised.listeners=PLAINTEXT://127.0.0.1:${ports[node - 1]}
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
log.dirs=data
auto.create.topics.enable=false
default.replication.factor=$count
min.insync.replicas=$((count / 2 + 1))
offsets.topic.replication.factor=$count
offsets.topic.num.partitions=4
transaction.state.log.replication.factor=$count
transaction.state.log.min.isr=$((count / 2 + 1))
share.coordinator.state.topic.replication.factor=$count
share.coordinator.state.topic.min.isr=$((count / 2 + 1))
group.initial.rebalance.delay.ms=0
log.cleaner.dedupe.buffer.size=8388608
num.network.threads=2
num.io.threads=4
END
        (cd "$kafka_home/$node" && exec "${kafka_java[@]}" "$kafka_quiet" kafka.tools.StorageTool \
            format --cluster-id "$cluster" --config server.properties) >>"$kafka_home/setup.log" 2>&1 &
        jobs+=($!)
    done
    for job in "${jobs[@]}"; do
        wait "$job" || fail "could not create Kafka's data: $(tail "$kafka_home/setup.log")"
    done
    echo "${listed#,}" >"$kafka_home/addresses"
}

# kafka_up [BROKERS]
kafka_up() {
    kafka_fetch
    kafka_exists || kafka_create "${1:-1}"
    kafka_select kafka
    [[ -z $1 || $1 == "${#nodes[@]}" ]] ||
        fail "this Kafka was made with --brokers ${#nodes[@]}. Delete it first: scripts/stack down kafka"
    kafka_start
}

kafka_start() {
    kafka_fetch
    local node
    # Job control gives each broker a process group of its own, out of reach of a later Ctrl-C.
    set -m
    for node in "${nodes[@]}"; do
        if broker_is_running "$node"; then continue; fi
        : >"$kafka_home/$node/server.log"
        (cd "$kafka_home/$node" && exec nohup "${kafka_java[@]}" -Dorg.slf4j.simpleLogger.showDateTime=true \
            kafka.Kafka "$kafka_home/$node/server.properties") </dev/null >>"$kafka_home/$node/server.log" 2>&1 &
        echo $! >"$kafka_home/$node/pid"
        disown
        wait_until 10 broker_is_running "$node" || true
    done
    set +m
    for node in "${nodes[@]}"; do
        wait_until 180 broker_is_ready "$node" || fail "kafka-$node is not ready. See $kafka_home/$node/server.log"
    done
    kafka_status >&2
}

# kafka_signal SIGNAL SECONDS
kafka_signal() {
    local node
    for node in "${nodes[@]}"; do
        if broker_is_running "$node"; then kill "-$1" "$(broker_pid "$node")"; fi
    done
    for node in "${nodes[@]}"; do
        wait_until "$2" has_ended "$(broker_pid "$node")" "$kafka_home/$node/server.properties" || return 1
    done
}

# A broker that has lost its quorum would wait minutes for leave to stop.
kafka_stop() { kafka_signal TERM 20 || kafka_kill; }

kafka_kill() { kafka_signal KILL 30 || fail "Kafka did not die"; }

kafka_down() {
    [[ -f $kafka_home/setup.log ]] || return 0
    if kafka_exists; then
        kafka_select kafka
        kafka_kill
    fi
    rm -rf "$kafka_home"
}

kafka_status() {
    local node state
    kafka_select kafka
    for node in "${nodes[@]}"; do
        state=stopped
        if broker_is_running "$node"; then state=running; fi
        echo "kafka-$node $state on ${addresses[node - 1]}"
    done
}

kafka_env() {
    export_line CIRANDA_KAFKA "$(<"$kafka_home/addresses")"
    export_line CIRANDA_TEST_KAFKA "$(<"$kafka_home/addresses")"
}

kafka_tool() {
    local class
    case ${1:-} in
    topics) class=TopicCommand ;;
    consumer-groups) class=consumer.group.ConsumerGroupCommand ;;
    console-consumer) class=consumer.ConsoleConsumer ;;
    console-producer) class=ConsoleProducer ;;
    get-offsets) class=GetOffsetShell ;;
    delete-records) class=DeleteRecordsCommand ;;
    configs) class=kafka.admin.ConfigCommand ;;
    *) fail "there is no Kafka tool called '${1:-}'. See: scripts/stack help" ;;
    esac
    [[ $class == kafka.* ]] || class=org.apache.kafka.tools.$class
    kafka_select kafka
    kafka_fetch
    exec "${kafka_java[@]}" "$kafka_quiet" "$class" --bootstrap-server "$(<"$kafka_home/addresses")" "${@:2}"
}
