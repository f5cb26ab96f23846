package cli

import (
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/measure/endpoint"
	"github.com/infersweep/infersweep/internal/measure/load/series"
)

// serverVars declares what bench, replay and eval ask of. baseURL holds its default.
func serverVars(cmd *cobra.Command, baseURL, model *string) {
	cmd.Flags().StringVar(baseURL, "base-url", *baseURL, "the server's `URL`; it may end in /v1, or be a full route")
	cmd.Flags().StringVar(model, "model", "", "the model's `NAME`; by default the server is asked")
}

// requestVars declares what is added to each request of a load.
func requestVars(cmd *cobra.Command, headers *[]string, extraBody *string) {
	cmd.Flags().StringArrayVar(headers, "header", nil, "add the header `NAME=VALUE` to each request (repeatable)")
	cmd.Flags().Var(extraBodyFlag{extraBody}, "extra-body", "merge this `JSON` object into each request; null removes a field (repeatable)")
}

// deploymentVars declares what stands behind an endpoint. d holds the defaults.
func deploymentVars(cmd *cobra.Command, d *series.Deployment) {
	f := cmd.Flags()
	f.IntVar(&d.GPUs, "gpus", d.GPUs, "GPUs behind the endpoint")
	f.StringVar(&d.Hardware, "hardware", d.Hardware, "their `NAME`, as in h200")
	f.StringVar(&d.Framework, "framework", d.Framework, "the engine's `NAME`, for the curve")
	f.StringVar(&d.Precision, "precision", d.Precision, "the weights' precision, as in fp8, for the curve")
	f.StringVar(&d.Label, "label", "", "a `NAME` that keeps this curve apart from others")
}

func parseExtraBody(text string, into *ordered.Object) error {
	if text == "" {
		return nil
	}
	secret.AddJSON([]byte(text))
	if err := into.UnmarshalJSON([]byte(text)); err != nil {
		return fmt.Errorf("--extra-body: %w", err)
	}
	return nil
}

// requestHeader holds the values of --header, and the API key of the environment.
func requestHeader(given []string) (http.Header, error) { return endpoint.Header(given) }

// An extraBodyFlag joins the objects of several --extra-body into one text, so
// that a printed fix can be added to a call that has the flag already.
type extraBodyFlag struct{ text *string }

func (f extraBodyFlag) String() string { return *f.text }
func (f extraBodyFlag) Type() string   { return "string" }

// Set leaves a text that is no object to [parseExtraBody], whose error does not
// repeat it: it may hold a secret.
func (f extraBodyFlag) Set(text string) error {
	var before, more ordered.Object
	if parseExtraBody(*f.text, &before) != nil {
		return nil
	}
	if before == nil || parseExtraBody(text, &more) != nil {
		*f.text = text
		return nil
	}
	for _, m := range more {
		before.Set(m.Key, m.Value)
	}
	joined, err := before.MarshalJSON()
	*f.text = string(joined)
	return err
}
