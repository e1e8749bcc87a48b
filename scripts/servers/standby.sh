# shellcheck shell=bash
# A streaming, asynchronous standby of the PostgreSQL of scripts/stack.

standby_home=${stack:?}/standby

# on_standby FUNCTION [ARGS]: runs a function of postgres.sh on the standby.
on_standby() {
    local postgres_home=$standby_home
    "$@"
}

standby_exists() { on_standby postgres_exists; }

standby_create() {
    local port data
    port=$(free_ports 1)
    standby_down
    on_standby postgres_make_home
    data=$(on_standby postgres_data)
    chmod 700 "$data"
    cp -p "$postgres_home/password" "$standby_home"
    # Without a slot, the primary would not keep what a stopped standby has yet to read.
    PGPASSWORD=$(<"$postgres_home/password") as_owner "${postgres_bin:?}/pg_basebackup" --pgdata="$data" \
        --host=127.0.0.1 --port="$(<"$postgres_home/port")" --username=ciranda --checkpoint=fast \
        --write-recovery-conf --create-slot --slot="standby_${port% }" --no-sync \
        >"$standby_home/setup.log" 2>&1 || fail "could not copy PostgreSQL: $(tail "$standby_home/setup.log")"
    echo "port = $port" >>"$data/postgresql.conf"
    echo "${port% }" >"$standby_home/port"
}

standby_up() {
    postgres_up
    standby_exists || standby_create
    on_standby postgres_start
}

standby_promote() {
    on_standby postgres_need
    as_owner "${postgres_bin:?}/pg_ctl" promote --silent --timeout=120 -D "$(on_standby postgres_data)" ||
        fail "the standby was not promoted"
}

standby_demote() {
    on_standby postgres_need
    ! postgres_is_running || fail "stop postgres first"
    local source
    source="host=127.0.0.1 port=$(<"$standby_home/port") user=ciranda password=$(<"$standby_home/password")"
    echo "primary_conninfo = '$source'" >>"$(postgres_data)/postgresql.auto.conf"
    as_owner touch "$(postgres_data)/standby.signal"
    postgres_start
}

standby_down() { on_standby postgres_down; }

standby_status() { on_standby postgres_status; }

standby_env() { export_line CIRANDA_TEST_POSTGRES_STANDBY "$(on_standby postgres_url ciranda)"; }
