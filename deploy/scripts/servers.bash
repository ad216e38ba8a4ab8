# Starts servers in containers, on loopback ports of their own. The caller sets `state` to a
# folder of its own, where the containers' ids are kept for `stop_servers`.

readonly SERVERS_IMAGE=gradefleet/servers:latest
readonly START_WITHIN_S=180

say() { echo "$*" >&2; }

# Prints a free port. One that Docker picks would change when its container restarts. These ports
# are below the range that outgoing connections use, so they stay free during a restart.
free_port() {
    local port=$((20000 + RANDOM % 12000))
    while grep -qs ":$(printf %04X $port) " /proc/net/tcp /proc/net/tcp6; do port=$((port + 1)); done
    echo $port
}

# Arguments: a name, the server's ports, and the rest of the `docker run` command line.
start_server() {
    local port published=()
    for port in $2; do published+=(--publish "127.0.0.1:$(free_port):$port"); done
    docker run --detach --cidfile "${state:?}/$1.container" --label gradefleet.server="$1" \
        "${published[@]}" --volume /data "${@:3}" >/dev/null
}

address_of() { docker port "$(<"$state/$1.container")" "$2"; }

# Sets `image` and `installed` for a server that Debian lacks: its makers' image, or else ours with
# conda-forge's build mounted in it. Arguments: that image, and the package's name and version.
choose_image() {
    local prefix=$PWD/.local/$2-$3
    image=$1 installed=()
    if [[ ! -d $prefix/bin ]]; then
        docker image inspect "$1" &>/dev/null && return
        say "Installing $2 $3"
        docker pull --quiet "$1" &>/dev/null && return
        if ! command -v micromamba >/dev/null; then
            say "No image registry answers: install micromamba, which can fetch $2 from conda-forge."
            return 1
        fi
        micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge "$2=$3" >/dev/null
    fi
    image=$SERVERS_IMAGE
    installed=(--volume "$prefix:$prefix:ro" --env "PATH=$prefix/bin:$prefix/lib/rabbitmq/sbin:/usr/bin:/bin")
}

# Makes the servers listen with TLS too, with a new certificate authority.
make_certificates() {
    mkdir -m 755 "$state/tls"
    docker run --rm --network none --workdir /tmp "$SERVERS_IMAGE" sh -ec '
        new="openssl req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:P-256"
        $new -subj /CN=authority -keyout ca.key -out ca.pem 2>/dev/null
        $new -subj /CN=server -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key \
            -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE 2>/dev/null
        tar -c ca.pem server.pem server.key' | tar -x --no-same-owner -C "$state/tls"
    chmod 644 "$state"/tls/*
    printf '%s\n' 'listeners.ssl.default = 5671' 'ssl_options.verify = verify_none' \
        'ssl_options.certfile = /tls/server.pem' 'ssl_options.keyfile = /tls/server.key' \
        >"$state/tls/rabbitmq.conf"
}

# Waits until a server's log holds the given text.
await_server() {
    local id deadline=$((SECONDS + START_WITHIN_S))
    id=$(<"$state/$1.container")
    until [[ $(docker logs "$id" 2>&1) == *"$2"* ]]; do
        if ((SECONDS > deadline)) || [[ $(docker inspect -f '{{.State.Running}}' "$id") != true ]]; then
            docker logs --tail 20 "$id" >&2
            say "$1 did not start."
            return 1
        fi
        sleep 0.5
    done
}

start_servers() {
    local image=$SERVERS_IMAGE installed=(--env PATH=/usr/lib/rabbitmq/bin:/usr/bin:/bin)
    local with_tls=() redis_tls=() postgres_tls=()
    if [[ ${RABBITMQ:-3} == 4 ]]; then choose_image rabbitmq:4.2 rabbitmq-server 4.2; fi
    if [[ -d $state/tls ]]; then
        with_tls=(--volume "$state/tls:/tls:ro" --env RABBITMQ_CONFIG_FILE=/tls/rabbitmq.conf)
        redis_tls=(--tls-port 6380 --tls-auth-clients no --tls-cert-file /tls/server.pem --tls-key-file /tls/server.key)
        postgres_tls=(-c ssl=on -c ssl_cert_file=/tls/server.pem)
    fi
    say "Starting RabbitMQ ${RABBITMQ:-3}, Redis and PostgreSQL"
    # Erlang's busy waiting would take the cores that programs are timed on.
    start_server rabbitmq "5672 5671" --env HOME=/data --env RABBITMQ_MNESIA_BASE=/data \
        --env RABBITMQ_LOGS=- --env RABBITMQ_NODENAME=rabbit@localhost \
        --env RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS='+sbwt none +sbwtdcpu none +sbwtdio none -rabbit loopback_users []' \
        "${with_tls[@]}" "${installed[@]}" --entrypoint rabbitmq-server "$image"
    start_server redis "6379 6380" "${with_tls[@]}" "$SERVERS_IMAGE" redis-server --dir /data \
        --protected-mode no --save '' --appendonly yes --appendfsync always \
        --maxmemory-policy noeviction "${redis_tls[@]}"
    start_server postgres 5432 "${with_tls[@]}" "$SERVERS_IMAGE" start-postgres \
        -c max_connections=300 "${postgres_tls[@]}"
    await_server redis "Ready to accept connections"
    await_server postgres "ready to accept connections"
    await_server rabbitmq "Server startup complete"
    GRADEFLEET_AMQP__URL="amqp://$(address_of rabbitmq 5672)/%2f"
    GRADEFLEET_REDIS__URL="redis://$(address_of redis 6379)"
    # Only dispatchers are given this, so it is not named as a setting.
    POSTGRES_URL="postgres://postgres@$(address_of postgres 5432)/postgres"
    export GRADEFLEET_AMQP__URL GRADEFLEET_REDIS__URL POSTGRES_URL
}

# Adds an S3 server and TLS, and tells the tests which containers they may kill.
start_test_servers() {
    local image installed
    choose_image chrislusf/seaweedfs:4.18 seaweedfs 4.18
    say "Starting SeaweedFS"
    export TEST_S3_KEY_ID=gradefleet TEST_S3_SECRET=for-tests-only TEST_CA_FILE=$state/tls/ca.pem
    # SeaweedFS can fall into a busy loop between its master and its filer, and would take a core.
    start_server s3 8333 "${installed[@]}" --cpus 0.25 --entrypoint weed \
        --env AWS_ACCESS_KEY_ID="$TEST_S3_KEY_ID" --env AWS_SECRET_ACCESS_KEY="$TEST_S3_SECRET" \
        "$image" server -s3 -dir=/data -ip=127.0.0.1 -ip.bind=0.0.0.0 -master.telemetry=false \
        -master.volumeSizeLimitMB=16 -volume.max=100
    make_certificates
    start_servers
    await_server s3 "Start Seaweed S3 API Server"
    TEST_S3_ENDPOINT="http://$(address_of s3 8333)"
    TEST_AMQP_TLS_URL="amqps://$(address_of rabbitmq 5671)/%2f"
    TEST_REDIS_TLS_URL="rediss://$(address_of redis 6380)"
    TEST_RABBITMQ_CONTAINER=$(<"$state/rabbitmq.container")
    TEST_REDIS_CONTAINER=$(<"$state/redis.container")
    TEST_POSTGRES_CONTAINER=$(<"$state/postgres.container")
    export TEST_S3_ENDPOINT TEST_AMQP_TLS_URL TEST_REDIS_TLS_URL
    export TEST_RABBITMQ_CONTAINER TEST_REDIS_CONTAINER TEST_POSTGRES_CONTAINER
}

stop_servers() {
    local file
    for file in "$state"/*.container; do
        if [[ -s $file ]]; then docker rm --force --volumes "$(<"$file")" &>/dev/null || true; fi
        rm -f "$file"
    done
}
