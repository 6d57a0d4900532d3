package server

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"time"

	"tidemark/internal/engine"
)

// announcement tells commands how to reach the server that holds a mart. It lies
// beside the mart, where only its owner can read it.
type announcement struct {
	URL         string `json:"url"`
	Token       string `json:"token"`
	Certificate []byte `json:"certificate,omitempty"`
}

func announcementOf(martPath string) string { return martPath + ".server" }

func (s *server) announce(martPath string) (withdraw func(), err error) {
	a := announcement{URL: s.url(), Token: s.keys.tokens[commandLine]}
	if s.tls != nil {
		a.Certificate = s.tls.Certificates[0].Certificate[0]
	}
	text, _ := json.Marshal(a) // plain data cannot fail
	path := announcementOf(martPath)
	return func() { _ = os.Remove(path) }, writePrivate(path, text)
}

// Client reaches the server that holds a mart.
type Client struct {
	announcement
	http *http.Client
	user string
}

// findWait is how long a server gets to show that it is alive.
const findWait = 10 * time.Second

// Find returns a client if a server holds this mart, or else nil. A killed
// server leaves its announcement behind, so the server has to answer.
func Find(ctx context.Context, martPath, user string) *Client {
	c := &Client{user: user}
	if text, err := os.ReadFile(announcementOf(martPath)); err != nil || json.Unmarshal(text, &c.announcement) != nil {
		return nil
	}
	// The announced certificate is trusted, whatever names it has and whoever signed it.
	c.http = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			if !bytes.Equal(state.PeerCertificates[0].Raw, c.Certificate) {
				return errors.New("another server answers")
			}
			return nil
		},
	}}}
	ctx, cancel := context.WithTimeout(ctx, findWait)
	defer cancel()
	response, err := c.send(ctx, http.MethodGet, "server", nil)
	if err != nil {
		return nil
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusTooManyRequests && json.NewDecoder(response.Body).Decode(&Info{}) != nil || response.StatusCode == http.StatusUnauthorized {
		return nil
	}
	return c
}

// Close lets go of the connection.
func (c *Client) Close() { c.http.CloseIdleConnections() }

func (c *Client) send(ctx context.Context, method, name string, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.URL+apiPath+name, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.Token)
	request.Header.Set("Accept", eventsType)
	request.Header.Set(userHeader, url.QueryEscape(c.user))
	return c.http.Do(request)
}

// Call runs an operation at the server, as op.Run would here.
func Call[Request, Result any](ctx context.Context, c *Client, op engine.Operation[Request, Result], request Request, w engine.Watcher) (result Result, err error) {
	body, err := json.Marshal(request)
	if err != nil {
		return result, err
	}
	response, err := c.send(ctx, http.MethodPost, op.Name, body)
	if err != nil {
		return result, fmt.Errorf("reach the server that holds the mart: %w", err)
	}
	defer response.Body.Close()
	for decoder := json.NewDecoder(response.Body); ; {
		var event Event
		if err := decoder.Decode(&event); err != nil {
			return result, fmt.Errorf("the server that holds the mart stopped answering (%w); `tidemark log` shows what it committed", err)
		}
		switch {
		case event.Problems != nil:
			return result, event.Problems
		case event.Error != "":
			return result, errors.New(event.Error)
		case event.Done:
			return result, json.Unmarshal(event.Result, &result)
		}
		if err := event.tell(w); err != nil {
			return result, err
		}
	}
}

func (event Event) tell(w engine.Watcher) error {
	switch {
	case event.Progress != nil && w.Progress != nil:
		w.Progress(*event.Progress)
	case event.Batch != nil && w.Batch != nil:
		w.Batch(*event.Batch)
	case event.Columns != nil:
		w.Rows.Levels(event.Levels)
		return w.Rows.Columns(event.Columns)
	case event.Row != nil:
		cells := make([]engine.Cell, len(event.Row))
		for i, text := range event.Row {
			if cells[i].Null = text == nil; text != nil {
				cells[i].Text = *text
			}
		}
		return w.Rows.Row(cells)
	}
	return nil
}
