package console_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	protocol "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"

	"tidemark/internal/testkit/harness"
	"tidemark/internal/testkit/sandbox"
)

// browser is a headless Chromium that is signed in to a server's console.
type browser struct {
	*harness.Server
	ctx context.Context
}

func open(t *testing.T, p *harness.Project) *browser {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil {
		sandbox.Require(t, fmt.Errorf("the browser is %w; on Debian: apt-get install chromium", sandbox.ErrNotInstalled))
	}
	b := &browser{Server: p.Serve()}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.WindowSize(1280, 900), chromedp.DisableGPU,
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-sync", true),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	if os.Geteuid() == 0 || os.Getenv("CI") != "" { // where Chromium's own sandbox cannot start
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	b.ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)
	b.signIn(b.SignIn)
	return b
}

func (b *browser) signIn(link string) {
	b.Helper()
	b.do(chromedp.Navigate(link))
	b.until(`document.querySelector('h1')`)
	b.until(`(window.faults = [], addEventListener('error', e => faults.push(e.message)), addEventListener('unhandledrejection', e => faults.push(e.reason.stack)),
		addEventListener('securitypolicyviolation', e => faults.push(e.violatedDirective)), true)`)
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	b.Must(chromedp.Do(b.ctx, steps...))
}

// inPage is what the scripts of until can use. front is the open dialog, or else the page.
const inPage = `const front = document.querySelector('dialog[open]') ?? document.body;
	const all = (css) => [...front.querySelectorAll(css)].filter(e => e.checkVisibility() && !e.closest('[aria-busy=true]'));
	const words = (e) => (e.innerText ?? e.textContent).replace(/\s+/g, ' ').trim();`

// until waits for a script to give something true. It gets the arguments as $. A fault in the page fails the test.
func (b *browser) until(script string, arguments ...string) {
	b.Helper()
	encoded, _ := json.Marshal(arguments)
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(30 * time.Millisecond) {
		got, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](fmt.Sprintf(`{const $ = %s; %s window.faults?.join() || ((%s) ? 'yes' : '')}`, encoded, inPage, script)))
		if got == "yes" {
			return
		}
		if got != "" || time.Now().After(deadline) {
			shown, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string](`document.body.innerText`))
			b.Fatalf("%s with %q: %s %v\nthe page shows:\n%.3000s", script, arguments, got, err, shown)
		}
	}
}

// click presses buttons or links, one after another, by their text or label.
func (b *browser) click(labels ...string) {
	b.Helper()
	for _, label := range labels {
		b.until(`all('a, button:enabled, input:enabled').find(e => words(e.labels?.[0] ?? e) === $[0] || e.ariaLabel === $[0])
			?.dispatchEvent(new MouseEvent('click', {bubbles: true, cancelable: true})) !== undefined`, label)
	}
}

// confirm presses a dialog's button, and waits until the dialog has closed.
func (b *browser) confirm(label string) {
	b.Helper()
	b.until(`front !== document.body`)
	b.click(label)
	b.until(`front === document.body`)
}

// fill sets pairs of a control's name and its value. Of several with one name it takes the last.
func (b *browser) fill(pairs ...string) {
	b.Helper()
	for i := 0; i < len(pairs); i += 2 {
		b.until(`all('[name=' + $[0] + ']').slice(-1).some(e => (e.value = $[1], e.value === $[1] && ['input', 'change'].every(name => e.dispatchEvent(new Event(name, {bubbles: true})))))`, pairs[i], pairs[i+1])
	}
}

// sees waits for each text, whatever its spacing.
func (b *browser) sees(texts ...string) {
	b.Helper()
	b.until(`$.every(text => words(front).includes(text))`, texts...)
}

// told waits for a notice, and dismisses it.
func (b *browser) told(text string) {
	b.Helper()
	b.until(`all('#notices .notice').filter(e => words(e).includes($[0])).map(e => e.querySelector('button').click()).length`, text)
}

// rows waits until the tables in front have just these rows.
func (b *browser) rows(want ...string) {
	b.Helper()
	b.until(`all('tbody tr').map(words).join('\n') === $[0]`, strings.Join(want, "\n"))
}

// download presses a button, and waits for a file with this name and text.
func (b *browser) download(label, name, want string) {
	b.Helper()
	dir := b.TempDir()
	_, err := chromedp.CallBrowser(b.ctx, protocol.SetDownloadBehavior, protocol.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: dir})
	b.Must(err)
	b.click(label)
	var got []byte
	b.Eventually(name+" is saved", func() bool {
		got, _ = os.ReadFile(filepath.Join(dir, name))
		return len(got) > 0
	})
	if string(got) != "\ufeff"+want {
		b.Errorf("the download is\n%q, want\n%q", got, want)
	}
}
