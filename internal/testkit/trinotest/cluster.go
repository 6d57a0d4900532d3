//go:build unix

// Package trinotest runs a real Trino cluster for tests: a coordinator and a
// worker on loopback, with an Iceberg catalog on a temporary folder.
package trinotest

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"sync"
	"testing"

	"tidemark/internal/testkit/sandbox"
)

// Variable names the folder of a running cluster, so that the tests of several packages can share one.
const Variable = "TIDEMARK_TRINO"

// Catalog is the Iceberg catalog.
const Catalog = "iceberg"

// Cluster is one running cluster.
type Cluster struct {
	Dir    string
	Load   Load
	Home   string // where conda-forge's packages are installed
	Port   int    // the coordinator's, for HTTP
	S3Port int    // where the Iceberg catalog looks for S3

	SecurePort int    // the coordinator's, for HTTPS
	Secret     string // signs tokens, and the nodes' requests to each other

	box *sandbox.Sandbox // nil in a process that did not start it
}

// Load is what a cluster is tuned for.
type Load bool

// Java's optimizing compiler pays only where a statement has many rows, and so never on the coordinator.
const (
	SmallStatements Load = false
	ManyRows        Load = true
)

const descriptionFile = "cluster.json"

var shared = sync.OnceValues(func() (*Cluster, error) {
	dir := os.Getenv(Variable)
	if dir == "" {
		return Launch(SmallStatements)
	}
	c := &Cluster{}
	description, err := os.ReadFile(filepath.Join(dir, descriptionFile))
	if err != nil {
		return nil, err
	}
	return c, json.Unmarshal(description, c)
})

// Shared returns the cluster that Variable names, or else one for this process.
func Shared(t testing.TB) *Cluster {
	t.Helper()
	c, err := shared()
	sandbox.Require(t, err)
	return c
}

// Launch starts a cluster, which the caller closes.
func Launch(load Load) (*Cluster, error) {
	home, err := installed()
	if err != nil {
		return nil, err
	}
	self, err := user.Current() // both sides write the warehouse
	if err != nil {
		return nil, err
	}
	box, err := sandbox.New(self.Username, `kill -9 $(cat *.pid); sleep 1`)
	if err != nil {
		return nil, err
	}
	c := &Cluster{Dir: box.Dir, Home: home, Load: load, Port: box.Port, box: box}
	if err := c.start(); err != nil {
		err = fmt.Errorf("%w\n%s", err, box.Log())
		c.Close()
		return nil, err
	}
	return c, nil
}

// installed finds what scripts/install-trino.sh installs.
func installed() (string, error) {
	home := os.Getenv("TRINO_ENV")
	if home == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			return "", err
		}
		home = filepath.Join(cache, "tidemark", "trino")
	}
	if _, err := os.Stat(filepath.Join(home, serverFolder)); err != nil {
		return "", fmt.Errorf("conda-forge's trino-server is %w; run scripts/install-trino.sh", sandbox.ErrNotInstalled)
	}
	return home, nil
}

func (c *Cluster) start() (err error) {
	if c.S3Port, err = sandbox.FreePort(); err != nil {
		return err
	}
	if c.SecurePort, err = sandbox.FreePort(); err != nil {
		return err
	}
	c.Secret = rand.Text() + rand.Text()
	description, _ := json.Marshal(c) // plain data cannot fail
	err = errors.Join(c.linkPlugins(), c.writeLogins(), os.Mkdir(c.Warehouse(), 0o777), os.WriteFile(filepath.Join(c.Dir, descriptionFile), description, 0o600))
	if err == nil {
		err = errors.Join(c.startNode(coordinator), c.startNode(worker))
	}
	if err == nil {
		err = c.awaitWorker()
	}
	if err != nil {
		return err
	}
	err = c.CreateCatalog(Catalog, "iceberg", map[string]string{
		"iceberg.catalog.type":                     "TESTING_FILE_METASTORE",
		"hive.metastore.catalog.dir":               "file://" + filepath.Join(c.Dir, "metastore"),
		"iceberg.register-table-procedure.enabled": "true",
		"iceberg.expire_snapshots.min-retention":   "0s",
		"hive.s3.endpoint":                         fmt.Sprint("http://127.0.0.1:", c.S3Port),
		"hive.s3.region":                           "us-east-1",
		"hive.s3.path-style-access":                "true",
		"hive.s3.aws-access-key":                   S3Key,
		"hive.s3.aws-secret-key":                   S3Secret,
	})
	if err != nil {
		return err
	}
	return c.warmUp()
}

// The credentials with which the Iceberg catalog reaches S3.
const (
	S3Key    = "tidemark"
	S3Secret = "tidemark-secret"
)

// Warehouse is a folder that both the cluster and the tests can write.
func (c *Cluster) Warehouse() string { return filepath.Join(c.Dir, "warehouse") }

// Address is the coordinator's host and port.
func (c *Cluster) Address() string { return fmt.Sprint("127.0.0.1:", c.Port) }

// Close stops a cluster that Launch started, and removes its files.
func (c *Cluster) Close() { c.box.Close() }
