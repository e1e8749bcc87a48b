# shellcheck shell=bash
# A PgBouncer in front of the PostgreSQL of scripts/stack. It offers the log's database three times,
# as `session`, `transaction` and `statement`, each pooled in the mode of that name.

pooler_home=${stack:?}/pooler

pooler_exists() { [[ -f $pooler_home/port ]]; }

pooler_pid() { cat "$pooler_home/pid" 2>/dev/null || true; }

pooler_is_running() { is_running "$(pooler_pid)" "$pooler_home"; }

pooler_answers() { "${postgres_bin:?}/pg_isready" --quiet --host=127.0.0.1 --port="$(<"$pooler_home/port")"; }

pooler_create() {
    local port mode
    port=$(free_ports 1)
    mkdir -p "$pooler_home"
    (umask 077 && echo "\"ciranda\" \"$(<"${postgres_home:?}/password")\"" >"$pooler_home/users")
    {
        echo "[databases]"
        for mode in session transaction statement; do
            echo "$mode = host=127.0.0.1 port=$(<"$postgres_home/port") dbname=ciranda pool_mode=$mode"
        done
        cat <<END
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = ${port% }
unix_socket_dir =
auth_type = scram-sha-256
auth_file = $pooler_home/users
default_pool_size = 50
END
        # It refuses to run as root, and reads its files before it changes user.
        ((EUID != 0)) || echo "user = nobody"
    } >"$pooler_home/pgbouncer.ini"
    echo "${port% }" >"$pooler_home/port"
}

pooler_up() {
    local PATH=$PATH:/usr/sbin
    need pgbouncer pgbouncer
    postgres_up
    pooler_exists || pooler_create
    if ! pooler_is_running; then
        pgbouncer "$pooler_home/pgbouncer.ini" </dev/null >"$pooler_home/log" 2>&1 &
        echo $! >"$pooler_home/pid"
        wait_until 30 pooler_answers || fail "PgBouncer did not start: $(tail -n 5 "$pooler_home/log")"
    fi
    pooler_status >&2
}

pooler_down() {
    if pooler_is_running; then
        kill -KILL "$(pooler_pid)"
        wait_until 30 has_ended "$(pooler_pid)" "$pooler_home" || fail "PgBouncer did not stop"
    fi
    rm -rf "$pooler_home"
}

pooler_status() {
    local state=stopped
    if pooler_is_running; then state=running; fi
    echo "pooler $state on 127.0.0.1:$(<"$pooler_home/port")"
}

# Add the mode, as the name of the database.
pooler_env() {
    export_line CIRANDA_TEST_POOLER "postgres://ciranda:$(<"$postgres_home/password")@127.0.0.1:$(<"$pooler_home/port")/"
}
