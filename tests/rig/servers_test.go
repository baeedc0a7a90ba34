package rig_test

import (
	"database/sql"
	"reflect"
	"testing"

	"github.com/redis/go-redis/v9"

	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func TestMySQLKeepsItsDataThroughACrash(t *testing.T) {
	for _, version := range rig.Versions() {
		t.Run(string(version), func(t *testing.T) {
			server := rig.StartMySQL(t, version)
			before := server.Session(t)
			before.Exec("CREATE DATABASE shop")
			before.Exec("CREATE TABLE shop.item (id int(3) zerofill, name text, note text, gone text)")
			before.Exec("INSERT INTO shop.item VALUES (7, '茶🍵', '', NULL)")
			server.Kill(t)
			server.Start(t)

			got := server.Session(t).Query("SELECT * FROM shop.item")
			want := [][]sql.NullString{{{String: "007", Valid: true}, {String: "茶🍵", Valid: true}, {Valid: true}, {}}}
			if !reflect.DeepEqual(got, want) {
				t.Errorf("got %v, want %v", got, want)
			}
		})
	}
}

func TestRedisRestartsEmpty(t *testing.T) {
	server := rig.StartRedis(t, "--requirepass", "secret")
	client := redis.NewClient(&redis.Options{Addr: server.Addr, Password: "secret"})
	defer client.Close()
	assert.NoError(t, client.Set(t.Context(), "key", "value", 0).Err())
	server.Stop(t)
	server.Start(t)
	if keys, err := client.DBSize(t.Context()).Result(); keys != 0 || err != nil {
		t.Errorf("got %d keys and error %v, want neither", keys, err)
	}
}
