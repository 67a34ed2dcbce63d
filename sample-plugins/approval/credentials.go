package main

// One GET does not justify client-go, which would multiply the size and the build time.

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v2"
)

const serviceAccountDir = "/var/run/secrets/kubernetes.io/serviceaccount"

// api says where the API server is, and who we are to it.
type api struct {
	server string
	token  string
	tls    *tls.Config
}

type cluster struct {
	Server     string `yaml:"server"`
	CA         string `yaml:"certificate-authority"`
	CAData     string `yaml:"certificate-authority-data"`
	ServerName string `yaml:"tls-server-name"`
	Insecure   bool   `yaml:"insecure-skip-tls-verify"`
}

type user struct {
	Token     string `yaml:"token"`
	TokenFile string `yaml:"tokenFile"`
	Cert      string `yaml:"client-certificate"`
	CertData  string `yaml:"client-certificate-data"`
	Key       string `yaml:"client-key"`
	KeyData   string `yaml:"client-key-data"`
	Exec      any    `yaml:"exec"`
}

// entry is an item of any of a kubeconfig's three lists.
type entry struct {
	Name    string
	Context struct{ Cluster, User string }
	Cluster cluster
	User    user
}

type kubeconfig struct {
	Current                   string `yaml:"current-context"`
	Contexts, Clusters, Users []entry
}

// findAPI takes the controller's identity: its kubeconfig if it has one, else its pod's.
func findAPI() (*api, error) {
	if path := os.Getenv("KUBECONFIG"); path != "" {
		found, err := fromKubeconfig(path)
		if err != nil {
			return nil, fmt.Errorf("KUBECONFIG: %w", err)
		}
		return found, nil
	}
	host, port := os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT")
	if host == "" {
		return nil, errors.New("no cluster: KUBECONFIG is not set, and this is not a pod")
	}
	return newAPI(serviceAccountDir,
		cluster{Server: "https://" + net.JoinHostPort(host, port), CA: "ca.crt"},
		user{TokenFile: "token"})
}

func fromKubeconfig(path string) (*api, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var file kubeconfig
	var mismatch *yaml.TypeError // its words quote values, which may be tokens
	if err := yaml.Unmarshal(text, &file); errors.As(err, &mismatch) {
		return nil, fmt.Errorf("%s is not a kubeconfig", path)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	current := named(file.Contexts, file.Current).Context
	c, u := named(file.Clusters, current.Cluster).Cluster, named(file.Users, current.User).User
	if c.Server == "" {
		return nil, fmt.Errorf("the current context %q has no server", file.Current)
	}
	if u.Exec != nil {
		return nil, errors.New("exec credentials are not supported: use a token or a certificate")
	}
	return newAPI(filepath.Dir(path), c, u)
}

func named(entries []entry, name string) entry {
	for _, e := range entries {
		if e.Name == name {
			return e
		}
	}
	return entry{}
}

// load gives a value that is inline in base64, in a file relative to dir, or absent.
func load(dir, inline, path string) ([]byte, error) {
	if inline != "" || path == "" {
		return base64.StdEncoding.DecodeString(inline)
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	return os.ReadFile(path)
}

func newAPI(dir string, c cluster, u user) (*api, error) {
	ca, caErr := load(dir, c.CAData, c.CA)
	cert, certErr := load(dir, u.CertData, u.Cert)
	key, keyErr := load(dir, u.KeyData, u.Key)
	token, tokenErr := load(dir, "", u.TokenFile)
	if err := cmp.Or(caErr, certErr, keyErr, tokenErr); err != nil {
		return nil, err
	}

	config := &tls.Config{ServerName: c.ServerName, InsecureSkipVerify: c.Insecure}
	if len(ca) > 0 {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(ca) {
			return nil, errors.New("the certificate authority is not PEM")
		}
	}
	if len(cert) > 0 {
		pair, err := tls.X509KeyPair(cert, key)
		if err != nil {
			return nil, err
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return &api{c.Server, cmp.Or(strings.TrimSpace(string(token)), u.Token), config}, nil
}
