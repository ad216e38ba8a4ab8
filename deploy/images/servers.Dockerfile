# RabbitMQ, Redis, PostgreSQL and an image registry for `make test`, `make bench` and `make fleet`,
# and the clients that the upstream example needs.
FROM gradefleet/sandbox-base:latest

RUN install-packages docker-registry openssl postgresql-15 python3-pika python3-redis \
    rabbitmq-server redis-server
ENV PATH=/usr/lib/postgresql/15/bin:$PATH

# Starts PostgreSQL on /data, and makes its files first if there are none. Arguments go to the
# server. It asks for no password, so its port must be published only on loopback.
RUN printf '%s\n' '#!/bin/sh' 'set -e' 'export PGDATA=/data/postgres' \
        'as_postgres="setpriv --reuid postgres --regid postgres --init-groups"' \
        'if [ ! -d $PGDATA ]; then' \
        '    install -d -m 700 -o postgres $PGDATA' \
        '    $as_postgres initdb --no-sync --auth trust --encoding UTF8 --locale C.UTF-8' \
        '    echo "host all all all trust" >> $PGDATA/pg_hba.conf' \
        'fi' \
        'if [ -d /tls ]; then install -m 600 -o postgres /tls/server.key $PGDATA; fi' \
        'exec $as_postgres postgres -c "listen_addresses=*" "$@"' \
        > /usr/local/bin/start-postgres \
    && chmod +x /usr/local/bin/start-postgres
