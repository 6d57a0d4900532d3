package storage

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// S3 is storage under a prefix in a bucket.
type S3 struct {
	client         *minio.Client
	bucket, prefix string
	spool          string // a local folder for files on their way
}

// NewS3 takes its keys from AWS's environment variables or credentials file. An empty endpoint is Amazon's.
func NewS3(bucket, prefix, endpoint, region, spool string) (*S3, error) {
	server, err := url.Parse(cmp.Or(endpoint, "https://s3.amazonaws.com"))
	if err != nil || server.Host == "" || server.User != nil {
		return nil, errors.New("`s3_endpoint` must be of the form https://host:port")
	}
	client, err := minio.New(server.Host, &minio.Options{
		Creds:  credentials.NewChainCredentials([]credentials.Provider{&credentials.EnvAWS{}, &credentials.FileAWSCredentials{}}),
		Secure: server.Scheme != "http", Region: cmp.Or(region, os.Getenv("AWS_REGION")), MaxRetries: 5,
	})
	return &S3{client: client, bucket: bucket, prefix: strings.Trim(prefix, "/"), spool: spool}, err
}

func (s *S3) object(key string) string { return path.Join(s.prefix, key) }

// URL implements Storage.
func (s *S3) URL(key string) string { return "s3://" + s.bucket + "/" + s.object(key) }

func (s *S3) explain(key string, err error) error {
	if err == nil {
		return nil
	}
	switch minio.ToErrorResponse(err).Code {
	case "NoSuchKey":
		err = fs.ErrNotExist
	case "PreconditionFailed", "ConditionalRequestConflict":
		err = fs.ErrExist
	case "AccessDenied", "InvalidAccessKeyId", "SignatureDoesNotMatch":
		err = fmt.Errorf("%w; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY to keys that may read, write, list and delete there", err)
	}
	return fmt.Errorf("%s: %w", s.URL(key), err)
}

// Get implements Storage.
func (s *S3) Get(ctx context.Context, key string) ([]byte, error) {
	object, err := s.client.GetObject(ctx, s.bucket, s.object(key), minio.GetObjectOptions{})
	if err != nil {
		return nil, s.explain(key, err)
	}
	defer object.Close()
	content, err := io.ReadAll(object)
	return content, s.explain(key, err)
}

// Put implements Storage.
func (s *S3) Put(ctx context.Context, key string, content []byte) error {
	return s.put(ctx, key, content, minio.PutObjectOptions{})
}

// Create implements Storage, by If-None-Match.
func (s *S3) Create(ctx context.Context, key string, content []byte) error {
	options := minio.PutObjectOptions{DisableMultipart: true}
	options.SetMatchETagExcept("*")
	return s.put(ctx, key, content, options)
}

func (s *S3) put(ctx context.Context, key string, content []byte, options minio.PutObjectOptions) error {
	_, err := s.client.PutObject(ctx, s.bucket, s.object(key), bytes.NewReader(content), int64(len(content)), options)
	return s.explain(key, err)
}

// List implements Storage.
func (s *S3) List(ctx context.Context, folder string) (names []string, err error) {
	prefix := s.object(folder) + "/"
	for object := range s.client.ListObjectsIter(ctx, s.bucket, minio.ListObjectsOptions{Prefix: prefix}) {
		if object.Err != nil {
			return nil, s.explain(folder, object.Err)
		}
		if object.Key != prefix {
			names = append(names, path.Base(object.Key))
		}
	}
	slices.Sort(names)
	return names, ctx.Err()
}

// Remove implements Storage.
func (s *S3) Remove(ctx context.Context, key string) error {
	if path.Ext(key) != "" {
		return s.explain(key, s.client.RemoveObject(ctx, s.bucket, s.object(key), minio.RemoveObjectOptions{}))
	}
	for object := range s.client.ListObjectsIter(ctx, s.bucket, minio.ListObjectsOptions{Prefix: s.object(key) + "/", Recursive: true}) {
		if err := object.Err; err != nil {
			return s.explain(key, err)
		}
		if err := s.client.RemoveObject(ctx, s.bucket, object.Key, minio.RemoveObjectOptions{}); err != nil {
			return s.explain(key, err)
		}
	}
	return ctx.Err()
}

func (s *S3) withSpool(use func(local string) error) error {
	if err := os.MkdirAll(s.spool, 0o700); err != nil {
		return err
	}
	local, err := os.MkdirTemp(s.spool, "")
	if err != nil {
		return err
	}
	defer os.RemoveAll(local)
	return use(local)
}

// Fill implements Storage.
func (s *S3) Fill(ctx context.Context, folder string, write func(string) error) error {
	return s.withSpool(func(local string) error {
		if err := write(local); err != nil {
			return err
		}
		names, err := Folder(local).List(ctx, "")
		for i := 0; i < len(names) && err == nil; i++ {
			_, err = s.client.FPutObject(ctx, s.bucket, s.object(folder+"/"+names[i]), filepath.Join(local, names[i]), minio.PutObjectOptions{})
		}
		return s.explain(folder, err)
	})
}

// Borrow implements Storage.
func (s *S3) Borrow(ctx context.Context, folder string, read func(string) error) error {
	return s.withSpool(func(local string) error {
		names, err := s.List(ctx, folder)
		for i := 0; i < len(names) && err == nil; i++ {
			err = s.explain(folder, s.client.FGetObject(ctx, s.bucket, s.object(folder+"/"+names[i]), filepath.Join(local, names[i]), minio.GetObjectOptions{}))
		}
		if err != nil {
			return err
		}
		return read(local)
	})
}
