package rig

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"binrelay/tests/assert"
)

// ServerName is the host name in every certificate, beside the loopback address. It resolves to nothing.
const ServerName = "server.invalid"

// Authority signs certificates. Its files end with the test.
type Authority struct {
	Identity

	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

// Identity is the PEM files of a certificate and its key.
type Identity struct {
	CertFile, KeyFile string
	// BothFile holds the key and the certificate, as Kafka wants them.
	BothFile string
}

// NewAuthority makes an authority that nobody trusts yet.
func NewAuthority(tb testing.TB) *Authority {
	tb.Helper()
	a := &Authority{key: newKey(tb), certificate: &x509.Certificate{
		Subject: pkix.Name{CommonName: Unique("authority")}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}}
	a.Identity = a.sign(tb, a.certificate, a.key)
	return a
}

// Issue makes a certificate for a server or a client, with the subject CN=name.
func (a *Authority) Issue(tb testing.TB, name string) Identity {
	tb.Helper()
	return a.sign(tb, &x509.Certificate{
		Subject:     pkix.Name{CommonName: name},
		DNSNames:    []string{ServerName},
		IPAddresses: []net.IP{net.ParseIP(loopback)},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}, newKey(tb))
}

func (a *Authority) sign(tb testing.TB, template *x509.Certificate, key *ecdsa.PrivateKey) Identity {
	tb.Helper()
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	certDER, err := x509.CreateCertificate(rand.Reader, template, a.certificate, key.Public(), a.key)
	assert.NoError(tb, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	assert.NoError(tb, err)
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER})
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})
	dir := tb.TempDir()
	write := func(name string, content []byte) string {
		assert.NoError(tb, os.WriteFile(filepath.Join(dir, name), content, 0o600))
		return filepath.Join(dir, name)
	}
	return Identity{write("cert.pem", certPEM), write("key.pem", keyPEM), write("both.pem", slices.Concat(keyPEM, certPEM))}
}

func newKey(tb testing.TB) *ecdsa.PrivateKey {
	tb.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	assert.NoError(tb, err)
	return key
}
