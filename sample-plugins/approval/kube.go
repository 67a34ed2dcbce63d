package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
)

// A ConfigMap holds 1 MiB at most, which JSON's escapes can multiply.
const maxReplyBytes = 8 << 20

// readConfigMap gives a ConfigMap's data, or none when it does not exist yet. Credentials are
// read anew each time, because they rotate.
func readConfigMap(ctx context.Context, namespace, name string) (map[string]string, error) {
	api, err := findAPI()
	if err != nil {
		return nil, err
	}
	address, err := url.JoinPath(api.server, "api/v1/namespaces", namespace, "configmaps", name)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	if api.token != "" {
		request.Header.Set("Authorization", "Bearer "+api.token)
	}

	client := http.Client{Transport: &http.Transport{
		Proxy:             http.ProxyFromEnvironment,
		TLSClientConfig:   api.tls,
		DisableKeepAlives: true,
	}}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()

	var body struct {
		Data    map[string]string // of a ConfigMap
		Message string            // of a Status
	}
	err = json.NewDecoder(io.LimitReader(response.Body, maxReplyBytes)).Decode(&body)
	switch response.StatusCode {
	case http.StatusOK:
		return body.Data, err
	case http.StatusNotFound:
		return nil, nil
	default:
		return nil, fmt.Errorf("ConfigMap %s/%s: %s: %s", namespace, name, response.Status, body.Message)
	}
}
