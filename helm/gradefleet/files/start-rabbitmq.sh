#!/bin/sh
# Starts the chart's RabbitMQ. Its users get their passwords at each start, so the volume never
# keeps one that the Secret has lost.
set -e

# fsGroup makes an old cookie readable by the group, which Erlang refuses. A single node can do with
# a new cookie at each start.
rm -f "$HOME/.erlang.cookie"
# Erlang sizes its tables by this limit, which on some nodes is a billion.
# shellcheck disable=SC3045
[ "$(ulimit -n)" -le 65536 ] || ulimit -n 65536

quoted() { printf '"%s"' "$(printf %s "$1" | sed 's/["\\]/\\&/g')"; }

users='' permissions=''
# Arguments: a name, a password, a tag, and the pattern of the queues that the user may use.
add_user() {
    users="${users:+$users,}{\"name\": $(quoted "$1"), \"password\": $(quoted "$2"), \"tags\": \"$3\"}"
    permissions="${permissions:+$permissions,}{\"user\": $(quoted "$1"), \"vhost\": \"/\",
        \"configure\": \"$4\", \"write\": \"$4\", \"read\": \"$4\"}"
}

add_user "$FLEET_USERNAME" "$FLEET_PASSWORD" administrator '.*'
# KEDA only counts messages.
[ -z "$KEDA_PASSWORD" ] || add_user keda "$KEDA_PASSWORD" monitoring '^$'
printf '{"vhosts": [{"name": "/"}], "users": [%s], "permissions": [%s]}' "$users" "$permissions" >/tmp/users.json
exec rabbitmq-server
