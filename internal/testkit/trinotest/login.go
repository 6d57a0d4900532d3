//go:build unix

package trinotest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"
)

// The login that the coordinator takes over HTTPS. Over HTTP it takes any user, with no password.
const (
	User     = "ada"
	Password = "s3cret/of@ada"
)

// SecureAddress is the coordinator's host and port for HTTPS.
func (c *Cluster) SecureAddress() string { return fmt.Sprint("127.0.0.1:", c.SecurePort) }

// Certificate is the path of the coordinator's certificate, which it signed itself.
func (c *Cluster) Certificate() string { return filepath.Join(c.Dir, "certificate.pem") }

// Token returns a JWT for a user, which the coordinator takes until it expires.
func (c *Cluster) Token(user string, expires time.Time) string {
	encode := base64.RawURLEncoding.EncodeToString
	signed := encode([]byte(`{"alg":"HS256","typ":"JWT"}`)) + "." + encode(fmt.Appendf(nil, `{"sub":%q,"exp":%d}`, user, expires.Unix()))
	signature := hmac.New(sha256.New, []byte(c.Secret))
	signature.Write([]byte(signed))
	return signed + "." + encode(signature.Sum(nil))
}

func (c *Cluster) loginSettings() []string {
	return []string{
		"http-server.https.enabled=true", fmt.Sprint("http-server.https.port=", c.SecurePort), "http-server.https.keystore.path=etc/keystore.pem",
		"http-server.authentication.type=PASSWORD,JWT", "http-server.authentication.jwt.key-file=etc/token.key",
		"http-server.authentication.allow-insecure-over-http=true",
	}
}

// writeLogins writes the files that the coordinator's loginSettings need.
func (c *Cluster) writeLogins() error {
	const iterations = 1000 // the least that Trino takes
	salt := rand.Text()
	hash, err := pbkdf2.Key(sha1.New, Password, []byte(salt), iterations, sha1.Size)
	if err != nil {
		return err
	}
	certificate, key, err := selfSigned()
	if err != nil {
		return err
	}
	etc := filepath.Join(c.Dir, coordinator, "etc")
	err = errors.Join(os.MkdirAll(etc, 0o777), os.WriteFile(c.Certificate(), certificate, 0o600))
	for name, text := range map[string]string{
		"keystore.pem":                      string(key) + string(certificate),
		"token.key":                         base64.StdEncoding.EncodeToString([]byte(c.Secret)),
		"passwords":                         fmt.Sprintf("%s:%d:%x:%x\n", User, iterations, salt, hash),
		"password-authenticator.properties": "password-authenticator.name=file\nfile.password-file=etc/passwords\n",
	} {
		err = errors.Join(err, os.WriteFile(filepath.Join(etc, name), []byte(text), 0o600))
	}
	return err
}

// selfSigned returns a certificate for loopback and its key, as PEM.
func selfSigned() (certificate, key []byte, err error) {
	pair, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "trinotest"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(0, 1, 0),
	}
	if certificate, err = x509.CreateCertificate(rand.Reader, template, template, pair.Public(), pair); err != nil {
		return nil, nil, err
	}
	key, err = x509.MarshalPKCS8PrivateKey(pair)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), err
}
