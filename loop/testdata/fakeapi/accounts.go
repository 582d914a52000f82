package fakeapi

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
)

// The dummy credentials of [CloudAccounts].
const (
	AWSKeyID     = "AKIDFAKEFORTESTS"
	AWSSecret    = "fake/aws+secret-for-tests"
	AWSSession   = "fake/aws+session-for-tests"
	AzureToken   = "eyJfake.entra-token.for-tests" // the name of its audience follows
	CloudProject = "fake-project"
)

// azureCLI prints a token for the audience that it is asked for, as az does.
const azureCLI = `#!/bin/sh
case "$*" in
*cognitiveservices.azure.com*) audience=openai ;;
*//ai.azure.com*) audience=foundry ;;
*) exit 1 ;;
esac
echo '{"accessToken": "` + AzureToken + `-'$audience'", "expiresOn": "2099-01-01 00:00:00.000000", "expires_on": 4070908800}'
`

// CloudAccounts returns an environment in which each cloud's library finds dummy credentials, and looks for no
// metadata service. Google's are traded on a loopback port for what googleToken gives.
func CloudAccounts(tb testing.TB, googleToken func() (token string, seconds int)) map[string]string {
	tb.Helper()
	tokens := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.PostFormValue("grant_type") != "urn:ietf:params:oauth:grant-type:jwt-bearer" {
			http.Error(w, `{"error":"unsupported_grant_type"}`, http.StatusBadRequest)
			return
		}
		token, seconds := googleToken()
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, encode(object{"access_token": token, "token_type": "Bearer", "expires_in": seconds}))
	}))
	tb.Cleanup(tokens.Close)

	dir := tb.TempDir()
	account := encode(object{
		"type": "service_account", "project_id": CloudProject, "client_email": "tests@fake-project.example",
		"private_key": privateKey(tb), "token_uri": tokens.URL,
	})
	for name, text := range map[string]string{"google.json": account, "az": azureCLI} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o700); err != nil {
			tb.Fatal(err)
		}
	}
	return map[string]string{
		"AWS_ACCESS_KEY_ID":              AWSKeyID,
		"AWS_SECRET_ACCESS_KEY":          AWSSecret,
		"AWS_SESSION_TOKEN":              AWSSession,
		"AWS_EC2_METADATA_DISABLED":      "true",
		"GOOGLE_APPLICATION_CREDENTIALS": filepath.Join(dir, "google.json"),
		"GCE_METADATA_HOST":              tokens.Listener.Addr().String(),
		"NO_GCE_CHECK":                   "true",
		"AZURE_TOKEN_CREDENTIALS":        "AzureCLICredential",
		"PATH":                           dir + string(os.PathListSeparator) + os.Getenv("PATH"),
	}
}

func privateKey(tb testing.TB) string {
	tb.Helper()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		tb.Fatal(err)
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))
}
