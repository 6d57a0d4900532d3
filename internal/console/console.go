// Package console is the web console: static files that use the HTTP API.
package console

import (
	"embed"
	"io/fs"
	"net/http"
)

//go:embed assets
var assets embed.FS

// Handler serves the console's files.
func Handler() http.Handler {
	files, _ := fs.Sub(assets, "assets") // the name is valid
	return http.FileServerFS(files)
}
