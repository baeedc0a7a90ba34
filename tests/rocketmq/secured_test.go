package rocketmq_test

import (
	"fmt"
	"strings"
	"testing"

	"binrelay/tests/assert"
	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

const accounts = `- {accessKey: onlyreads, secretKey: hunter2reads, defaultTopicPerm: SUB, defaultGroupPerm: SUB}
- {accessKey: noadmin, secretKey: hunter2plain, defaultTopicPerm: PUB|SUB, defaultGroupPerm: SUB}`

func TestLoginsRightsAndCertificates(t *testing.T) {
	rig.Thorough(t)
	t.Parallel()
	authority := rig.NewAuthority(t)
	f := with(t, fixture.Options{RocketMQ: rig.StartRocketMQ(t, rig.RocketMQOptions{
		Accounts: accounts, Certificate: authority.Issue(t, "rocketmq"), Settings: map[string]string{"autoCreateTopicEnable": "true", "maxMessageSize": "100000"},
	})})
	grant := func(user, resource, actions string) {
		// mqadmin gives a busy machine only a few seconds.
		rig.WaitFor(t, "mqadmin to grant "+actions, func() bool {
			return strings.Contains(f.rocket.Admin(t, "createAcl", "-b", f.rocket.Brokers[0].Addr, "-s", "User:"+user, "-r", resource, "-a", actions, "-d", "Allow"), "success")
		})
	}
	isRelease5 := strings.HasPrefix(rig.RocketMQVersion(), "5")
	if isRelease5 { // where the accounts' file cannot give the right Get
		grant("onlyreads", "Topic:*", "Sub,Get")
		grant("noadmin", "Topic:*", "Pub,Sub,Get")
	}
	trust := func(a *rig.Authority) { f.Configure(fmt.Sprintf("rocketmq: {tls: {ca_file: %q}}", a.CertFile)) }
	login := func(key, secret string) {
		f.Configure(fmt.Sprintf("rocketmq: {access_key: %s, secret_key: %s}", key, secret))
	}
	trust(authority)
	f.RelayAll()
	before := f.progress().Mark.Seq
	f.insert("t", 2000) // more than one request of this broker's size

	trust(rig.NewAuthority(t))
	f.WantStop("TLS with RocketMQ failed", "rocketmq.tls.ca_file")
	trust(authority)
	for _, key := range []string{rig.RocketMQAdmin, "stranger"} {
		login(key, fixture.Secret)
		f.WantStop("RocketMQ refused the login", "rocketmq.secret_key")
	}
	f.Run("doctor", 3, "RocketMQ refused the login")
	login("onlyreads", "hunter2reads")
	f.WantStop("lacks a right", "Pub on topic _binrelay_"+f.Name+"_marks")
	f.Run("doctor", 3, "lacks Pub on", "maxMessageSize of broker-a")
	assert.Equal(t, f.progress().Mark.Seq, before)

	login("noadmin", "hunter2plain")
	f.RelayAll()
	f.Exec("CREATE TABLE u LIKE t")
	f.insert("u", 5)
	f.WantStop("lacks a right")
	f.Run("doctor", 3, "lacks Create on "+f.Topic("DB.u"))
	f.Configure("topics: {create: broker}")
	f.RelayAll()
	f.WantTopics(map[string]int{"DB.t": 3, "DB.u": 4})
	f.wantEachRowOnce()

	if isRelease5 {
		grant("noadmin", "Topic:*", "Pub,Sub,Get,Create,List,Delete")
		grant("noadmin", "Group:*,Cluster:*", "Sub,Get,List")
	} else {
		login(rig.RocketMQAdmin, rig.Password)
	}
	f.Configure(`{topics: {create: admin}, audit: {idle_after: 1ms, grace: 0s, protect: ['rig\..*', 'DB\.t']}}`)
	f.Exec("CREATE TABLE w LIKE t", "DROP TABLE w", "DROP TABLE u")
	f.CatchUp(f.Start())
	rig.WaitFor(t, "the auditor to delete the topics", func() bool {
		t.Log(f.Call("audit", "--apply=idle"))
		return len(f.Topics()) == 1
	})
}
