package endpoint

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
)

// unnamedModel is what sglang-router lists for a worker whose model it did not
// learn (UNKNOWN_MODEL_ID in its source).
const unnamedModel = "unknown"

// A Model is one that a server lists.
type Model struct {
	ID    string
	Owner string `json:"owned_by"`
	// Context is the most tokens of a request, or nil if the server does not say.
	Context any `json:"context_window"`
}

// Simulated reports whether the model is that of infersweep's simulated engine.
func (m Model) Simulated() bool { return m.Owner == "simulated" }

// Models asks for the models that the server has beside a route, where "" means
// the usual ones. There is at least one.
func (s Server) Models(ctx context.Context, route string) ([]Model, error) {
	const limit, fix = 30 * time.Second, "name the model with --model"
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if route == "" {
		route = modelsRoute
	} else {
		api, _ := APIOf(route)
		s = s.For(api)
		route = beside(cutRoute(cleanPath(route))) + "/models"
	}
	address, err := s.URL(route)
	if err != nil {
		return nil, err
	}
	answer, err := s.call(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, diag.WithFix(fmt.Errorf("ask the server for its model: %w", err), "%s", cmp.Or(diag.Fix(err), fix))
	}
	var list struct{ Data []Model }
	_ = json.Unmarshal(answer, &list) // any other answer lists no model
	behindRouter := slices.ContainsFunc(list.Data, func(m Model) bool { return m.ID == unnamedModel })
	models := slices.DeleteFunc(list.Data, func(m Model) bool { return m.ID == "" || m.ID == unnamedModel })
	if len(models) > 0 {
		return models, nil
	}
	if behindRouter {
		if name := s.workersModel(ctx); name != "" {
			return []Model{{ID: name}}, nil
		}
	}
	return nil, diag.WithFix(fmt.Errorf("the server names no model at %s", route), fix)
}

// workersModel asks on the routes that sglang-router passes on to a worker. It
// returns "" if none names a model.
func (s Server) workersModel(ctx context.Context) string {
	for _, route := range []string{"/get_server_info", "/get_model_info", "/model_info"} {
		var info struct {
			Served string `json:"served_model_name"`
			Path   string `json:"model_path"`
		}
		answer, _ := s.Call(ctx, http.MethodGet, route, nil) // a route that fails names none
		_ = json.Unmarshal(answer, &info)
		if name := cmp.Or(info.Served, info.Path); name != "" && name != unnamedModel {
			return name
		}
	}
	return ""
}

// AssumeModel returns the first model that the server lists, and the words that
// tell the user of that choice.
func (s Server) AssumeModel(ctx context.Context, route string) (model, said string, err error) {
	models, err := s.Models(ctx, route)
	if err != nil {
		return "", "", err
	}
	which := "the server's only one"
	if len(models) > 1 {
		which = fmt.Sprintf("the first of the server's %d", len(models))
	}
	return models[0].ID, fmt.Sprintf("the model %s, %s", diag.Printable(models[0].ID), which), nil
}
