#!/bin/sh
# Galera's state transfer between two nodes on one machine. Unlike those that
# come with MariaDB it opens no port, and needs neither rsync nor mariabackup.
set -e
server=$PPID
while [ $# -gt 0 ]; do
	case $1 in
	--role) role=$2 ;;
	--datadir) data=${2%/} ;;
	--address) address=$2 ;;
	--parent) server=$2 ;;
	esac
	shift
done

await() { until [ -s "$1" ]; do kill -0 "$server"; sleep 0.05; done; }

if [ "$role" = joiner ]; then
	echo "ready $data"
	await "$data/transferred"
	cat "$data/transferred"
	exit
fi

echo "flush tables"
await "$data/tables_flushed"
state=$(cat "$data/tables_flushed")
cp -R "$data"/ib* "$data"/aria* "$data/mysql" "$address"
rm "$data/tables_flushed"
echo continue
echo "$state" >"$address/transferred"
echo "done $state"
