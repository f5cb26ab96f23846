package export

import (
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"
	"io/fs"
	"regexp"

	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/report/answer"
	"github.com/infersweep/infersweep/internal/report/metric"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/web"
)

// A Report is what an HTML file shows: a ranking, then the curves that it is of.
type Report struct {
	Ranking answer.Ranking `json:"ranking"`
	Chart   answer.Chart   `json:"chart"`
}

// NewReport answers a question, and draws the curves on the axes of the answer.
func NewReport(ctx context.Context, r *store.Reader, scope answer.Scope, q answer.Question, prices hardware.Table) (Report, error) {
	ranking, err := answer.Best(ctx, r, scope, q, prices)
	if err != nil {
		return Report{}, err
	}
	axes := answer.ChartQuestion{Metric: ranking.Y.Key, Percentile: ranking.X.Percentile}
	if len(ranking.Ranked) == 0 || ranking.Y.Kind == metric.Rate {
		axes.Metric = "" // the usual one needs no price, and is not on the x axis
	}
	scope.Model, scope.Sequence = ranking.Model, ranking.Sequence
	chart, err := answer.Draw(ctx, r, scope, axes, prices)
	return Report{ranking, chart}, err
}

//go:embed report.html
var reportHTML string

// endsScript matches what would end a script element, or hide its end.
var endsScript = regexp.MustCompile(`(?i)<(/script|!--)`)

// WriteHTML writes one file that holds the dashboard's script and the report, and
// may load nothing else. With scripts off, it still shows the ranking.
func WriteHTML(w io.Writer, r Report) error {
	page, err := template.New("").Parse(reportHTML)
	script, scriptErr := fs.ReadFile(web.Files(), "main.js")
	style, styleErr := fs.ReadFile(web.Files(), "main.css")
	notices, noticesErr := fs.ReadFile(web.Files(), "notices.txt")
	if err := cmp.Or(err, scriptErr, styleErr, noticesErr); err != nil {
		return err
	}
	script = endsScript.ReplaceAll(script, []byte(`\x3C$1`))
	return page.Execute(w, map[string]any{
		"Report": r, "Ranking": r.Ranking, "Notices": string(notices),
		"Script": template.JS(script), "Style": template.CSS(style), //nolint:gosec // they are our own, and embedded
		"Policy": "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data: blob:; script-src " + hash(script) + "; style-src " + hash(style),
	})
}

func hash(text []byte) string {
	sum := sha256.Sum256(text)
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
