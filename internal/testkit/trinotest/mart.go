//go:build unix

package trinotest

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"tidemark/internal/testkit/sandbox"
)

// Mart is the place for a new mart.
type Mart struct {
	Schema string
	URL    string
	Folder string // of its storage, unless that is S3
}

func (c *Cluster) newMart(options string) Mart {
	schema := "m" + strings.ToLower(rand.Text()[:8])
	return Mart{Schema: schema, URL: c.URL(Catalog+"/"+schema) + "?" + options, Folder: filepath.Join(c.Warehouse(), schema)}
}

// NewMart returns a place in the shared folder.
func (c *Cluster) NewMart() Mart { return c.newMart("storage=" + c.Warehouse()) }

// Bucket is the one that StartS3 makes.
const Bucket = "marts"

// StartS3 runs SeaweedFS for the length of a test, and gives the test its keys. It returns a place there, and a client.
func (c *Cluster) StartS3(t *testing.T) (Mart, *minio.Client) {
	t.Helper()
	dir, address := filepath.Join(c.Dir, "s3-"+rand.Text()), fmt.Sprint("127.0.0.1:", c.S3Port)
	identities := fmt.Sprintf(`{"identities": [{"name": "test", "credentials": [{"accessKey": %q, "secretKey": %q}], "actions": ["Admin", "Read", "Write", "List"]}]}`, S3Key, S3Secret)
	sandbox.Require(t, os.Mkdir(dir, 0o700))
	sandbox.Require(t, os.WriteFile(filepath.Join(dir, "s3.json"), []byte(identities), 0o600))
	args := []string{"server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=20",
		"-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", "-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock", "-s3.port=" + strconv.Itoa(c.S3Port)}
	for _, name := range []string{"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port.grpc"} {
		port, err := sandbox.FreePort()
		sandbox.Require(t, err)
		args = append(args, fmt.Sprint("-", name, "=", port))
	}
	server := exec.Command(filepath.Join(c.Home, "bin", "weed"), args...)
	server.Dir = dir
	sandbox.Require(t, c.spawn("s3", server))
	t.Cleanup(func() { _ = server.Process.Kill(); _ = os.Remove(c.pidFile("s3")) })
	client, err := minio.New(address, &minio.Options{Creds: credentials.NewStaticV4(S3Key, S3Secret, ""), Region: "us-east-1", MaxRetries: 1})
	sandbox.Require(t, err)
	sandbox.Await(t, "SeaweedFS", func() bool { return client.MakeBucket(context.Background(), Bucket, minio.MakeBucketOptions{}) == nil })
	t.Setenv("AWS_ACCESS_KEY_ID", S3Key)
	t.Setenv("AWS_SECRET_ACCESS_KEY", S3Secret)
	return c.newMart("storage=s3://" + Bucket + "/all&s3_region=us-east-1&s3_endpoint=http://" + address), client
}
