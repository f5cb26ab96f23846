package cli

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/pyjson"
	"github.com/infersweep/infersweep/internal/measure/load/series"
)

// serverVars declares what bench, replay and eval ask of. baseURL holds its default.
func serverVars(cmd *cobra.Command, baseURL, model *string) {
	cmd.Flags().StringVar(baseURL, "base-url", *baseURL, "the server's `URL`; it may end in /v1")
	cmd.Flags().StringVar(model, "model", "", "the model's `NAME`; by default the server is asked")
}

// requestVars declares what is added to each request of a load.
func requestVars(cmd *cobra.Command, headers *[]string, extraBody *string) {
	cmd.Flags().StringArrayVar(headers, "header", nil, "add the header `NAME=VALUE` to each request (repeatable)")
	cmd.Flags().StringVar(extraBody, "extra-body", "", "merge this `JSON` object into each request; null removes a field")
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

func apiKey() string { return strings.TrimSpace(os.Getenv("OPENAI_API_KEY")) }

func parseExtraBody(text string, into *pyjson.Object) error {
	if text == "" {
		return nil
	} else if err := into.UnmarshalJSON([]byte(text)); err != nil {
		return fmt.Errorf("--extra-body: %w", err)
	}
	return nil
}

// requestHeader holds the values of --header, and the API key of the environment.
func requestHeader(given []string) (http.Header, error) {
	h := http.Header{}
	for _, header := range given {
		at := strings.IndexAny(header, "=:")
		if at < 1 {
			return nil, errors.New("a --header is not NAME=VALUE") // and may be a secret, so it is not repeated
		}
		h.Add(strings.TrimSpace(header[:at]), strings.TrimSpace(header[at+1:]))
	}
	if key := apiKey(); key != "" && h["Authorization"] == nil {
		h.Set("Authorization", "Bearer "+key)
	}
	return h, nil
}
