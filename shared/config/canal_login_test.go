package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestCanalsLoginsAreRead(t *testing.T) {
	const (
		sasl     = "kafka.security.protocol=SASL_PLAINTEXT\nkafka.sasl."
		jaasFile = `/* KafkaClient { principal="commented"; }; */
Client { Krb5LoginModule required principal="zookeeper"; };
KafkaClient {
  com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true
  keyTab="/etc//canal.keytab" principal="canal@TEST"; // principal="old"
};`
	)
	fromFiles := SASL{Mechanism: Kerberos, Principal: "canal@TEST", Keytab: "/etc//canal.keytab", Krb5Conf: "/etc/own.conf"}
	oauth := SASL{Mechanism: OAuth, TokenURL: "https://127.0.0.1/token", ClientID: "canal", ClientSecret: `hun"ter=2`, Scope: "a b"}
	extended := oauth
	extended.Extensions = "identityPoolId=pool-1,logicalCluster=lkc-1"
	for _, c := range []struct {
		server string
		want   SASL
	}{
		{"kafka.kerberos.enable=true\nkafka.kerberos.krb5.file=/etc/own.conf\nkafka.kerberos.jaas.file=../conf/jaas.conf", fromFiles},
		{"canal.mq.kafka.kerberos.enable=true\ncanal.mq.kafka.kerberos.krb5FilePath=/etc/own.conf\ncanal.mq.kafka.kerberos.jaasFilePath=../conf/jaas.conf", fromFiles},
		{
			sasl + "kerberos.service.name=queue\n" + `kafka.sasl.jaas.config=Krb5LoginModule required keyTab="/k" principal="canal";`,
			SASL{Mechanism: Kerberos, Principal: "canal", Keytab: "/k", ServiceName: "queue"},
		},
		{sasl + `mechanism=OAUTHBEARER
kafka.sasl.login.callback.handler.class=org.apache.kafka.common.security.oauthbearer.secured.OAuthBearerLoginCallbackHandler
kafka.sasl.oauthbearer.token.endpoint.url=https://127.0.0.1/token
kafka.sasl.jaas.config=M required clientId='canal' clientSecret='hun"ter=2' scope='a b' extension_logicalCluster='lkc-1' extension_identityPoolId='pool-1';`, extended},
		{sasl + `mechanism=OAUTHBEARER
kafka.sasl.login.callback.handler.class=io.strimzi.kafka.oauth.client.JaasClientOauthLoginCallbackHandler
kafka.sasl.jaas.config=M required oauth.client.id="canal" oauth.client.secret="hun\\"ter=2" oauth.scope="a b" oauth.token.endpoint.uri="https://127.0.0.1/token";`, oauth},
		{sasl + `mechanism=AWS_MSK_IAM
kafka.sasl.client.callback.handler.class=software.amazon.msk.auth.iam.IAMClientCallbackHandler
kafka.sasl.jaas.config=IAMLoginModule required awsProfileName="own" awsRoleArn="arn:role";`, SASL{Mechanism: AWSIAM, AWSProfile: "own", AWSRole: "arn:role"}},
	} {
		dir := conf(t, c.server, "")
		if err := os.WriteFile(filepath.Join(dir, "jaas.conf"), []byte(jaasFile), 0o600); err != nil {
			t.Fatal(err)
		}
		p, _ := mustLoad(t, dir)
		if p.Kafka.SASL != c.want {
			t.Errorf("%s\ngot  %+v\nwant %+v", c.server, p.Kafka.SASL, c.want)
		}
		var printed strings.Builder
		if err := (Config{Pipelines: []Pipeline{p}}).WriteYAML(&printed); err != nil || strings.Contains(printed.String(), "ter=2") {
			t.Errorf("printed %s, %v", &printed, err)
		}
	}
}
