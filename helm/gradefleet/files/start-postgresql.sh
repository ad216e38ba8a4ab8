#!/bin/sh
# Starts the PostgreSQL of the chart and of the Compose file. Arguments go to the server.
# The database gradefleet belongs to the user gradefleet, who is no superuser.
set -e

# The folder's name has no version, so another major version refuses it and does not start empty.
export PGDATA=/var/lib/postgresql/record

# After a crash, the lock file names process 1, which is now this shell. PostgreSQL disregards the
# lock only as that process's own child, so this must not run in a pipeline.
run_sql() {
    postgres --single -D "$1" -c exit_on_error=on postgres >/dev/null <<SQL
$2
SQL
}

# The folder gets its name last, so that an interrupted first start leaves nothing half made.
if [ ! -d $PGDATA ]; then
    rm -rf $PGDATA.new
    initdb --pgdata $PGDATA.new --username postgres --encoding UTF8 --locale C.UTF-8 \
        --data-checksums --auth-local trust --auth-host scram-sha-256 --no-instructions
    echo 'host all all all scram-sha-256' >>$PGDATA.new/pg_hba.conf
    run_sql $PGDATA.new 'CREATE ROLE gradefleet LOGIN'
    run_sql $PGDATA.new 'CREATE DATABASE gradefleet OWNER gradefleet'
    mv $PGDATA.new $PGDATA
    sync /var/lib/postgresql
fi

# Kubernetes's fsGroup can make the folder writable by the group, which PostgreSQL refuses.
chmod 700 $PGDATA
password=$(printf %s "${POSTGRES_PASSWORD:?}" | sed "s/'/''/g")
run_sql $PGDATA "ALTER ROLE gradefleet PASSWORD '$password'"
exec postgres -c 'listen_addresses=*' -c unix_socket_directories=/tmp "$@"
