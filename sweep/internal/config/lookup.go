package config

import "github.com/sweep/sweep/sweep/internal/config/spec"

// Secrets looks secrets up as a project in dir would, in environ and then .env, without reading experiment files.
func Secrets(dir string, environ []string) (func(name string) (string, bool), error) {
	l := &loader{project: &spec.Project{Dir: dir, Files: map[string]string{}}, secrets: newSecrets(environ)}
	l.readDotEnv()
	if l.report.failed() {
		return nil, l.report.error(l.secrets)
	}
	return l.secrets.lookup, nil
}
