package forge

import (
	"context"
	"crypto"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/secret"
)

// An App is a GitHub App that is installed on the repository.
type App struct {
	id  string
	key *rsa.PrivateKey
}

// NewApp takes an App's id, or its client id, and its private key in PEM.
func NewApp(id string, pemKey []byte) (*App, error) {
	if block, _ := pem.Decode(pemKey); block != nil {
		if key, err := x509.ParsePKCS1PrivateKey(block.Bytes); err == nil {
			return &App{id, key}, nil
		}
		parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
		if key, ok := parsed.(*rsa.PrivateKey); ok {
			return &App{id, key}, nil
		}
	}
	return nil, diag.WithFix(errors.New("the App's key is not a private RSA key in PEM"), "give the text of the file that GitHub made under the App's private keys")
}

// jwt is dated a minute back, and ends early, in case the clocks disagree.
func (a *App) jwt(now time.Time) (string, error) {
	encode := base64.RawURLEncoding.EncodeToString
	claims, _ := json.Marshal(map[string]any{"iss": a.id, "iat": now.Add(-time.Minute).Unix(), "exp": now.Add(8 * time.Minute).Unix()})
	signed := encode([]byte(`{"alg":"RS256","typ":"JWT"}`)) + "." + encode(claims)
	digest := sha256.Sum256([]byte(signed))
	signature, err := rsa.SignPKCS1v15(nil, a.key, crypto.SHA256, digest[:])
	return signed + "." + encode(signature), err
}

type installationToken struct {
	Token     string    `json:"token"`
	ExpiresAt time.Time `json:"expires_at"`
}

func (c *Client) callAsApp(ctx context.Context, method, path string, in, out any) error {
	jwt, err := c.App.jwt(c.Now())
	if err == nil {
		_, err = c.send(ctx, jwt, method, c.api.String()+path, in, out)
	}
	if status(err) != 0 {
		return diag.WithFix(err, "check the App's id and key, and that it is installed on %s", c.Repository)
	}
	return err
}

// token returns a credential that is good for some minutes. An App's reaches this repository only.
func (c *Client) token(ctx context.Context) (string, error) {
	if c.App == nil {
		return c.Token, nil
	}
	if c.installation.Token != "" && c.installation.ExpiresAt.Sub(c.Now()) > 5*time.Minute {
		return c.installation.Token, nil
	}
	var installation struct{ ID int64 }
	if err := c.callAsApp(ctx, http.MethodGet, c.repo("/installation"), nil, &installation); err != nil {
		return "", err
	}
	_, name, _ := strings.Cut(c.Repository, "/")
	err := c.callAsApp(ctx, http.MethodPost, fmt.Sprintf("/app/installations/%d/access_tokens", installation.ID),
		map[string]any{"repositories": []string{name}}, &c.installation)
	secret.Add(c.installation.Token)
	return c.installation.Token, err
}

// Self returns the login under which the client's comments appear.
func (c *Client) Self(ctx context.Context) (string, error) {
	var self struct{ Login, Slug string }
	switch {
	case c.Login != "":
	case c.App != nil:
		if err := c.callAsApp(ctx, http.MethodGet, "/app", nil, &self); err != nil {
			return "", err
		}
		c.Login = self.Slug + "[bot]"
	default:
		// A workflow's token belongs to an App, and has no user to ask about.
		switch err := c.call(ctx, http.MethodGet, "/user", nil, &self); {
		case c.Kind == GitHub && status(err) == http.StatusForbidden:
			c.Login = "github-actions[bot]"
		case err != nil:
			return "", err
		default:
			c.Login = self.Login
		}
	}
	return c.Login, nil
}

// GitAuthorization returns the value of the Authorization header for fetching the repository.
func (c *Client) GitAuthorization(ctx context.Context) (string, error) {
	token, err := c.token(ctx)
	return "Basic " + base64.StdEncoding.EncodeToString([]byte("x-access-token:"+token)), err
}
