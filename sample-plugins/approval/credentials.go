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

	dir string // of its file
}

type kubeconfig struct {
	Current                   string `yaml:"current-context"`
	Contexts, Clusters, Users []entry
}

// findAPI takes the controller's identity: its kubeconfig if it has one, else its pod's.
func findAPI() (*api, error) {
	if paths := os.Getenv("KUBECONFIG"); paths != "" {
		found, err := fromKubeconfig(paths)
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
		serviceAccountDir, user{TokenFile: "token"})
}

// merge adds a file. As in kubectl, the first to set something wins.
func (k *kubeconfig) merge(path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var file kubeconfig
	var mismatch *yaml.TypeError // its words quote values, which may be tokens
	if err := yaml.Unmarshal(text, &file); errors.As(err, &mismatch) {
		return fmt.Errorf("%s is not a kubeconfig", path)
	} else if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	add := func(list *[]entry, entries []entry) {
		for _, e := range entries {
			e.dir = filepath.Dir(path)
			*list = append(*list, e)
		}
	}
	k.Current = cmp.Or(k.Current, file.Current)
	add(&k.Contexts, file.Contexts)
	add(&k.Clusters, file.Clusters)
	add(&k.Users, file.Users)
	return nil
}

func fromKubeconfig(paths string) (*api, error) {
	var all kubeconfig
	for _, path := range strings.FieldsFunc(paths, func(r rune) bool { return r == ':' }) {
		if err := all.merge(path); err != nil {
			return nil, err
		}
	}
	current := named(all.Contexts, all.Current).Context
	c, u := named(all.Clusters, current.Cluster), named(all.Users, current.User)
	if c.Cluster.Server == "" {
		return nil, fmt.Errorf("the current context %q has no server", all.Current)
	}
	if u.User.Exec != nil {
		return nil, errors.New("exec credentials are not supported: use a token or a certificate")
	}
	return newAPI(c.dir, c.Cluster, u.dir, u.User)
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

func newAPI(clusterDir string, c cluster, userDir string, u user) (*api, error) {
	ca, caErr := load(clusterDir, c.CAData, c.CA)
	cert, certErr := load(userDir, u.CertData, u.Cert)
	key, keyErr := load(userDir, u.KeyData, u.Key)
	token, tokenErr := load(userDir, "", u.TokenFile)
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
