//go:build unix

package trinotest

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const serverFolder = "opt/trino-server"

const (
	coordinator = "coordinator"
	worker      = "worker"
)

// linkPlugins leaves out the others, each of which would take a second to load.
func (c *Cluster) linkPlugins() error {
	err := os.Mkdir(filepath.Join(c.Dir, "plugin"), 0o777)
	for _, name := range []string{"iceberg", "postgresql", "password-authenticators"} {
		err = errors.Join(err, os.Symlink(filepath.Join(c.Home, serverFolder, "plugin", name), filepath.Join(c.Dir, "plugin", name)))
	}
	return err
}

func (c *Cluster) settings(role string) []string {
	settings := []string{
		"node.environment=test", "node.id=" + role + strings.ToLower(rand.Text()[:6]), "node.bind-ip=127.0.0.1", "node.internal-address=127.0.0.1",
		"plugin.dir=" + filepath.Join(c.Dir, "plugin"), "discovery.uri=http://" + c.Address(), "catalog.management=dynamic",
		"http-server.log.enabled=false", "query.max-memory-per-node=2GB", "query.remote-task.max-error-duration=10s",
		"internal-communication.shared-secret=" + c.Secret,
	}
	if role == worker {
		return append(settings, "coordinator=false", "http-server.http.port=0")
	}
	return append(append(settings, c.loginSettings()...), "coordinator=true", "node-scheduler.include-coordinator=false", "catalog.store=memory",
		fmt.Sprint("http-server.http.port=", c.Port), "query.max-history=2000")
}

func (c *Cluster) startNode(role string) error {
	dir := filepath.Join(c.Dir, role)
	if err := os.MkdirAll(filepath.Join(dir, "etc"), 0o777); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, "etc", "config.properties"), []byte(strings.Join(c.settings(role), "\n")), 0o600); err != nil {
		return err
	}
	log, err := os.OpenFile(filepath.Join(c.Dir, "log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	options := []string{"-Xmx3G", "-XX:+UseG1GC", "-XX:ReservedCodeCacheSize=256M", "-XX:-UsePerfData", "-Djdk.attach.allowAttachSelf=true", "-Dfile.encoding=UTF-8"}
	if role == coordinator || c.Load == SmallStatements {
		options = append(options, "-XX:TieredStopAtLevel=1")
	}
	node := exec.Command(filepath.Join(c.Home, "bin", "java"), append(options,
		"-cp", filepath.Join(c.Home, serverFolder, "lib", "*"), "-Dconfig=etc/config.properties", "io.trino.server.TrinoServer")...)
	node.Dir, node.Stdout, node.Stderr = dir, log, log
	return c.spawn(role, node)
}

// spawn starts a server that the cluster's end will stop.
func (c *Cluster) spawn(name string, server *exec.Cmd) error {
	server.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := server.Start(); err != nil {
		return err
	}
	go func() { _ = server.Wait() }()
	return os.WriteFile(c.pidFile(name), fmt.Appendln(nil, server.Process.Pid), 0o600)
}

func (c *Cluster) pidFile(name string) string { return filepath.Join(c.Dir, name+".pid") }

// KillWorker ends the worker at once.
func (c *Cluster) KillWorker() error {
	text, err := os.ReadFile(c.pidFile(worker))
	if err != nil {
		return err
	}
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		return err
	}
	return errors.Join(syscall.Kill(pid, syscall.SIGKILL), os.Remove(c.pidFile(worker)))
}

// StartWorker replaces a killed worker.
func (c *Cluster) StartWorker() error {
	if err := c.startNode(worker); err != nil {
		return err
	}
	if err := c.awaitWorker(); err != nil {
		return err
	}
	return c.warmUp()
}

// warmUp has the worker load the Iceberg catalog. It does so at its first task, which can fail meanwhile.
func (c *Cluster) warmUp() (err error) {
	if _, err := c.Query("CREATE SCHEMA IF NOT EXISTS " + Catalog + ".warm"); err != nil {
		return err
	}
	for range 10 {
		if _, err = c.Query(fmt.Sprintf("CREATE TABLE %s.warm.t%s AS SELECT 1 AS n", Catalog, rand.Text())); err == nil {
			break
		}
	}
	return err
}

// awaitWorker waits until there is one worker, and it takes tasks.
func (c *Cluster) awaitWorker() (err error) {
	for deadline := time.Now().Add(5 * time.Minute); time.Now().Before(deadline); time.Sleep(500 * time.Millisecond) {
		var rows [][]string
		if rows, err = c.Query("SELECT count(*) FROM system.runtime.nodes WHERE NOT coordinator AND state = 'active'"); err == nil && rows[0][0] == "1" {
			if _, err = c.Query("SELECT count(*) FROM system.runtime.tasks"); err == nil {
				return nil
			}
		}
	}
	return errors.Join(errors.New("the worker did not join the cluster"), err)
}
