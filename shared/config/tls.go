package config

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
)

// TLS is a client's side of a connection. The files hold PEM.
type TLS struct {
	// Enabled may be left out where another of the keys is given.
	Enabled Switch `yaml:"enabled"`
	// CAFile replaces the system's authorities.
	CAFile   string `yaml:"ca_file"`
	CertFile string `yaml:"cert_file"`
	KeyFile  string `yaml:"key_file"`
	// ServerName is what the server's certificate must name, in place of its address.
	ServerName string `yaml:"server_name"`
	// Verify is VerifyFull when unset.
	Verify Verification `yaml:"verify"`
}

// Switch is a truth value that may be unset.
type Switch string

// Choices lists the values that a configuration may give.
func (Switch) Choices() []string { return []string{"true", "false"} }

// Verification is what a server's certificate must prove.
type Verification string

// The values of tls.verify.
const (
	VerifyFull Verification = "full"
	VerifyCA   Verification = "ca" // the certificates that MySQL makes for itself name no host
	VerifyNone Verification = "none"
)

// Choices lists the values that a configuration may give.
func (Verification) Choices() []string {
	return []string{string(VerifyFull), string(VerifyCA), string(VerifyNone)}
}

// On reports whether the settings ask for TLS.
func (t TLS) On() bool { return t != TLS{} && t.Enabled != "false" }

// Client loads the files. Its error begins with the key at fault.
func (t TLS) Client() (*tls.Config, error) {
	client := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: t.ServerName}
	if t.CAFile != "" {
		pem, err := os.ReadFile(t.CAFile)
		if err != nil {
			return nil, fmt.Errorf("ca_file: %w", err)
		}
		client.RootCAs = x509.NewCertPool()
		if !client.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("ca_file: %s holds no PEM certificate", t.CAFile)
		}
	}
	if t.CertFile != "" || t.KeyFile != "" {
		// Read for each connection, so that a renewed certificate needs no restart.
		client.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return t.certificate() }
		if _, err := t.certificate(); err != nil {
			return nil, err
		}
	}
	client.InsecureSkipVerify = t.Verify == VerifyCA || t.Verify == VerifyNone
	if t.Verify == VerifyCA {
		if t.CAFile == "" {
			return nil, errors.New("verify: ca needs ca_file, since the system's authorities sign for anyone")
		}
		client.VerifyConnection = func(state tls.ConnectionState) error { return verifyChain(state.PeerCertificates, client.RootCAs) }
	}
	return client, nil
}

func (t TLS) certificate() (*tls.Certificate, error) {
	pair, err := tls.LoadX509KeyPair(t.CertFile, t.KeyFile)
	if err != nil {
		return nil, fmt.Errorf("cert_file and key_file must name a certificate and its unencrypted key: %w", err)
	}
	return &pair, nil
}

func verifyChain(chain []*x509.Certificate, roots *x509.CertPool) error {
	options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	if _, err := chain[0].Verify(options); err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: err}
	}
	return nil
}

// TLSRemedy says what to change under the key, such as kafka.tls, after a
// handshake that no retry will mend. For any other error it returns "".
func TLSRemedy(key string, err error) string {
	var alert string
	if remote, ok := errors.AsType[*net.OpError](err); ok && remote.Op == "remote error" {
		alert = remote.Err.Error()
	}
	switch {
	case errors.As(err, new(x509.HostnameError)):
		return fmt.Sprintf("use an address that the server's certificate names, or set %[1]s.server_name, or %[1]s.verify: ca", key)
	case errors.As(err, new(x509.CertificateInvalidError)):
		return "renew the server's certificate, and check this machine's clock"
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return fmt.Sprintf("set %s.ca_file to the authority that signed the server's certificate", key)
	case strings.Contains(alert, "certificate"):
		return fmt.Sprintf("set %[1]s.cert_file and %[1]s.key_file to a valid certificate from an authority that the server trusts", key)
	case strings.Contains(alert, "handshake failure"), strings.Contains(alert, "protocol version"):
		return fmt.Sprintf("check that the server offers TLS 1.2 or later with an ECDHE and AES-GCM cipher suite, and whether it wants a %s.cert_file", key)
	}
	return ""
}
