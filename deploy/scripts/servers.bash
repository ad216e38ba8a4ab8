# Starts servers in containers, on loopback ports that Docker picks. The caller sets `state` to a
# folder of its own, where the containers' ids are kept for `stop_servers`.

readonly SERVERS_IMAGE=gradefleet/servers:latest
readonly SEAWEEDFS_VERSION=4.18
readonly START_WITHIN_S=180

say() { echo "$*" >&2; }

# Arguments: a name, the server's port, and the rest of the `docker run` command line.
start_server() {
    docker run --detach --cidfile "${state:?}/$1.container" --label gradefleet.server="$1" \
        --publish "127.0.0.1::$2" --volume /data "${@:3}" >/dev/null
}

address_of() { docker port "$(<"$state/$1.container")" | sed -n '1s/.* -> //p'; }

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

start_rabbitmq_and_redis() {
    say "Starting RabbitMQ and Redis"
    # Erlang's busy waiting would take the cores that programs are timed on.
    start_server rabbitmq 5672 --env HOME=/data --env RABBITMQ_MNESIA_BASE=/data \
        --env RABBITMQ_LOGS=- --env RABBITMQ_NODENAME=rabbit@localhost \
        --env RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS='+sbwt none +sbwtdcpu none +sbwtdio none -rabbit loopback_users []' \
        "$SERVERS_IMAGE" /usr/lib/rabbitmq/bin/rabbitmq-server
    start_server redis 6379 "$SERVERS_IMAGE" redis-server --dir /data --protected-mode no \
        --save '' --appendonly yes --appendfsync always --maxmemory-policy noeviction
    await_server redis "Ready to accept connections"
    await_server rabbitmq "Server startup complete"
    GRADEFLEET_AMQP__URL="amqp://$(address_of rabbitmq)/%2f"
    GRADEFLEET_REDIS__URL="redis://$(address_of redis)"
    export GRADEFLEET_AMQP__URL GRADEFLEET_REDIS__URL
}

start_s3() {
    local image=chrislusf/seaweedfs:$SEAWEEDFS_VERSION program=()
    local installed=$PWD/.local/seaweedfs-$SEAWEEDFS_VERSION
    if [[ ! -x $installed/bin/weed ]] && ! docker image inspect "$image" &>/dev/null; then
        say "Installing SeaweedFS $SEAWEEDFS_VERSION, the S3 server for tests"
        if ! docker pull --quiet "$image" &>/dev/null; then
            if ! command -v micromamba >/dev/null; then
                say "No image registry answers: install micromamba, which can fetch SeaweedFS from conda-forge."
                return 1
            fi
            micromamba create --quiet --yes --prefix "$installed" --channel conda-forge \
                "seaweedfs=$SEAWEEDFS_VERSION" >/dev/null
        fi
    fi
    if [[ -x $installed/bin/weed ]]; then
        image=$SERVERS_IMAGE program=(--volume "$installed/bin/weed:/usr/local/bin/weed:ro")
    fi
    say "Starting SeaweedFS"
    export TEST_S3_KEY_ID=gradefleet TEST_S3_SECRET=for-tests-only
    start_server s3 8333 "${program[@]}" --entrypoint weed \
        --env AWS_ACCESS_KEY_ID="$TEST_S3_KEY_ID" --env AWS_SECRET_ACCESS_KEY="$TEST_S3_SECRET" \
        "$image" server -s3 -dir=/data -ip=127.0.0.1 -ip.bind=0.0.0.0 -master.telemetry=false \
        -master.volumeSizeLimitMB=16 -volume.max=100
    await_server s3 "Start Seaweed S3 API Server"
    TEST_S3_ENDPOINT="http://$(address_of s3)"
    export TEST_S3_ENDPOINT
}

stop_servers() {
    local file
    for file in "$state"/*.container; do
        if [[ -s $file ]]; then docker rm --force --volumes "$(<"$file")" &>/dev/null || true; fi
        rm -f "$file"
    done
}
