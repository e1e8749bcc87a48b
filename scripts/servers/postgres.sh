# shellcheck shell=bash
# The PostgreSQL of scripts/stack, from the system's packages.

postgres_home=${stack:?}/postgres

postgres_exists() { [[ -f $postgres_home/port ]]; }

# Debian keeps the server's programs off the PATH.
postgres_find() {
    local initdb
    if [[ -n ${STACK_POSTGRES_BIN:-} ]]; then
        initdb=$STACK_POSTGRES_BIN/initdb
    elif ! initdb=$(command -v initdb); then
        initdb=$(printf '%s\n' /usr/lib/postgresql/*/bin/initdb | sort -V | tail -n 1)
    fi
    [[ -x $initdb ]] || fail "PostgreSQL is missing. On Debian or Ubuntu: apt-get install postgresql"
    postgres_bin=$(dirname "$(readlink -f "$initdb")")
}

# PostgreSQL refuses to run as root.
as_owner() {
    if ((EUID == 0)); then (cd / && runuser -u nobody -- "$@"); else "$@"; fi
}

postgres_data() { readlink -f "$postgres_home/data"; }

postgres_pid() { head -n 1 "$postgres_home/data/postmaster.pid" 2>/dev/null || true; }

postgres_is_running() { is_running "$(postgres_pid)" "$(postgres_data)"; }

# postgres_url DATABASE
postgres_url() {
    echo "postgres://ciranda:$(<"$postgres_home/password")@127.0.0.1:$(<"$postgres_home/port")/$1?sslmode=disable"
}

postgres_make_home() {
    mkdir "$postgres_home"
    touch "$postgres_home/setup.log"
    if as_owner test -x "$postgres_home"; then
        mkdir "$postgres_home/data"
    else
        # Such as under /root, which the server's account cannot enter.
        ln -s "$(mktemp -d /var/tmp/ciranda-postgres.XXXXXX)" "$postgres_home/data"
    fi
    ((EUID != 0)) || chown nobody "$(postgres_data)"
}

postgres_create() {
    local port=${STACK_POSTGRES_PORT:-$(free_ports 1)} data
    postgres_down
    postgres_make_home
    data=$(postgres_data)
    (umask 077 && openssl rand -hex 16 >"$postgres_home/password")
    {
        as_owner "$postgres_bin/initdb" -D "$data" --username=ciranda --auth=reject \
            --encoding=UTF8 --locale=C --no-sync &&
            as_owner "$postgres_bin/postgres" --single -D "$data" -c exit_on_error=on postgres <<END &&
ALTER ROLE ciranda PASSWORD '$(<"$postgres_home/password")'
CREATE DATABASE ciranda
CREATE DATABASE ciranda_views
END
            as_owner openssl req -x509 -newkey rsa:2048 -nodes -days 825 -subj /CN=ciranda-stack \
                -addext subjectAltName=IP:127.0.0.1 -keyout "$data/server.key" -out "$data/server.crt"
    } >"$postgres_home/setup.log" 2>&1 || fail "could not create PostgreSQL's data: $(tail "$postgres_home/setup.log")"
    chmod 600 "$data/server.key"
    cp "$data/server.crt" "$postgres_home/certificate.pem"
    printf 'host %s all 127.0.0.1/32 scram-sha-256\n' all replication >"$data/pg_hba.conf"
    cat >>"$data/postgresql.conf" <<END
listen_addresses = '127.0.0.1'
port = $port
unix_socket_directories = ''
ssl = on
max_connections = 400
shared_buffers = 256MB
max_wal_size = 2GB
END
    echo "${port% }" >"$postgres_home/port"
}

postgres_up() {
    postgres_find
    postgres_exists || postgres_create
    postgres_start
}

postgres_start() {
    postgres_find
    if ! postgres_is_running; then
        # A killed server that has yet to be reaped would pass for a running one.
        rm -f "$postgres_home/data/postmaster.pid"
        as_owner "$postgres_bin/pg_ctl" start --silent --timeout=120 -D "$(postgres_data)" \
            --log="$(postgres_data)/server.log" ||
            fail "PostgreSQL did not start: $(tail -n 5 "$postgres_home/data/server.log")"
    fi
    postgres_status >&2
}

postgres_stop() {
    postgres_is_running || return 0
    local pid
    pid=$(postgres_pid)
    kill -INT "$pid"
    wait_until 120 has_ended "$pid" postgres || fail "PostgreSQL did not stop"
}

postgres_kill() {
    postgres_is_running || return 0
    local server pids pid
    server=$(postgres_pid)
    # Frozen, it starts no child that the list would miss.
    kill -STOP "$server"
    read -ra pids <<<"$server $(pgrep -d ' ' -P "$server")"
    kill -KILL "${pids[@]}" 2>/dev/null || true
    for pid in "${pids[@]}"; do
        wait_until 30 has_ended "$pid" postgres || fail "PostgreSQL did not die"
    done
}

postgres_down() {
    [[ -f $postgres_home/setup.log ]] || return 0
    # Only a server that stops of its own accord gives back its shared memory.
    postgres_stop
    rm -rf "$(postgres_data)" "$postgres_home"
}

postgres_status() {
    local state=stopped
    if postgres_is_running; then state=running; fi
    echo "${postgres_home##*/} $state on 127.0.0.1:$(<"$postgres_home/port")"
}

postgres_env() {
    export_line CIRANDA_LOG "$(postgres_url ciranda)"
    export_line CIRANDA_VIEWS "$(postgres_url ciranda_views)"
    export_line CIRANDA_TEST_POSTGRES "$(postgres_url postgres)"
    export_line CIRANDA_TEST_POSTGRES_CERTIFICATE "$postgres_home/certificate.pem"
}

postgres_need() {
    postgres_exists || fail "there is no ${postgres_home##*/} here. Run: scripts/stack up ${postgres_home##*/}"
    postgres_find
}

# postgres_client PROGRAM [ARGS]
postgres_client() {
    postgres_need
    PGPASSWORD=$(<"$postgres_home/password") PGPORT=$(<"$postgres_home/port") \
    PGHOST=127.0.0.1 PGUSER=ciranda PGDATABASE=ciranda exec "$postgres_bin/$1" "${@:2}"
}
