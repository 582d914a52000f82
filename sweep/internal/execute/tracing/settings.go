package tracing

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
)

const (
	defaultEndpoint = "http://localhost:4318"
	defaultTimeout  = 10 * time.Second
)

type environment map[string]string

func environmentOf(environ []string) environment {
	env := environment{}
	for _, variable := range environ {
		if name, value, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "OTEL_") {
			env[name] = strings.TrimSpace(value)
		}
	}
	return env
}

// option returns an exporter's option and the variable that gave it: the one for traces,
// or else the one for all signals.
func (env environment) option(suffix string) (name, value string) {
	if name = "OTEL_EXPORTER_OTLP_TRACES_" + suffix; env[name] == "" {
		name = "OTEL_EXPORTER_OTLP_" + suffix
	}
	return name, env[name]
}

func (env environment) wantsTraces() (bool, error) {
	exporters := strings.ToLower(env["OTEL_TRACES_EXPORTER"])
	if strings.EqualFold(env["OTEL_SDK_DISABLED"], "true") || exporters == "none" {
		return false, nil
	}
	if exporters == "" {
		_, endpoint := env.option("ENDPOINT")
		return endpoint != "", nil
	}
	for exporter := range strings.SplitSeq(exporters, ",") {
		if strings.TrimSpace(exporter) == "otlp" {
			return true, nil
		}
	}
	return false, fmt.Errorf("OTEL_TRACES_EXPORTER is %q, and sweep has only otlp", exporters)
}

type settings struct {
	endpoint *url.URL
	headers  map[string]string
	gzip     bool
	timeout  time.Duration
	tls      *tls.Config
	resource map[string]string
	content  bool
}

func (env environment) settings() (s settings, err error) {
	var errs [7]error
	if name, protocol := env.option("PROTOCOL"); protocol != "" && !strings.EqualFold(protocol, "http/protobuf") {
		errs[0] = fmt.Errorf("%s is %q, and sweep speaks only http/protobuf; "+
			"set OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=http/protobuf "+
			"and use the collector's HTTP port, usually 4318", name, protocol)
	}
	s.endpoint, errs[1] = env.endpoint()
	s.headers, errs[2] = env.headers()
	s.timeout, errs[3] = env.timeout()
	s.tls, errs[4] = env.tls()
	s.resource, errs[5] = env.resource()
	name, compression := env.option("COMPRESSION")
	s.gzip = strings.EqualFold(compression, "gzip")
	if !s.gzip && compression != "" && !strings.EqualFold(compression, "none") {
		errs[6] = fmt.Errorf("%s is %q; choose gzip or none", name, compression)
	}
	switch strings.ToLower(env["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"]) {
	case "true", "span_only", "span_and_event":
		s.content = true
	}
	return s, errors.Join(errs[:]...)
}

// endpoint does not quote a bad address, which may hold a password.
func (env environment) endpoint() (*url.URL, error) {
	name, value := env.option("ENDPOINT")
	endpoint, err := url.Parse(cmp.Or(value, defaultEndpoint))
	if err != nil || endpoint.Host == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return nil, fmt.Errorf("%s is not an http or https address; write it like %s", name, defaultEndpoint)
	}
	if name == "OTEL_EXPORTER_OTLP_ENDPOINT" {
		endpoint = endpoint.JoinPath("v1", "traces")
	}
	return endpoint, nil
}

func (env environment) headers() (map[string]string, error) {
	name, text := env.option("HEADERS")
	headers, err := pairs(name, text)
	for key, value := range headers {
		if !httpguts.ValidHeaderFieldName(key) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, fmt.Errorf("%s holds a character that no HTTP header may; write it as name=value,name=value", name)
		}
	}
	return headers, err
}

func (env environment) resource() (map[string]string, error) {
	attributes, err := pairs("OTEL_RESOURCE_ATTRIBUTES", env["OTEL_RESOURCE_ATTRIBUTES"])
	if err == nil {
		attributes["service.name"] = cmp.Or(env["OTEL_SERVICE_NAME"], attributes["service.name"], "sweep")
	}
	return attributes, err
}

// pairs reads a percent-encoded list. Its errors quote nothing, since headers hold keys.
func pairs(name, text string) (map[string]string, error) {
	found := map[string]string{}
	for i, pair := range strings.Split(text, ",") {
		if strings.TrimSpace(pair) == "" {
			continue
		}
		key, encoded, ok := strings.Cut(pair, "=")
		value, err := url.PathUnescape(strings.TrimSpace(encoded))
		if key = strings.TrimSpace(key); !ok || key == "" || err != nil {
			return nil, fmt.Errorf("entry %d of %s is not name=value; "+
				"in a value, write a comma as %%2C and a percent sign as %%25", i+1, name)
		}
		found[key] = value
	}
	return found, nil
}

func (env environment) timeout() (time.Duration, error) {
	name, text := env.option("TIMEOUT")
	if text == "" {
		return defaultTimeout, nil
	}
	milliseconds, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return 0, fmt.Errorf("%s is %q; give a whole number of milliseconds", name, text)
	}
	return time.Duration(milliseconds) * time.Millisecond, nil
}

func (env environment) tls() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if name, file := env.option("CERTIFICATE"); file != "" {
		pem, err := os.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s: %s holds no certificate; give a PEM file", name, file)
		}
	}
	name, certificate := env.option("CLIENT_CERTIFICATE")
	if keyName, key := env.option("CLIENT_KEY"); certificate != "" || key != "" {
		pair, err := tls.LoadX509KeyPair(certificate, key)
		if err != nil {
			return nil, fmt.Errorf("%s and %s: %w", name, keyName, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
