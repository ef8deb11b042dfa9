// Command openid runs mockoidc, an OpenID provider that signs on whoever asks, for troupe's tests.
package main

import (
	"encoding/json"
	"flag"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/oauth2-proxy/mockoidc"
)

func main() {
	provider, err := mockoidc.NewServer(nil)
	if err != nil {
		log.Fatal(err)
	}
	address := flag.String("address", "127.0.0.1:0", "where to listen")
	flag.StringVar(&provider.ClientID, "client-id", "", "the only client")
	flag.StringVar(&provider.ClientSecret, "client-secret", "", "its secret")
	flag.DurationVar(&provider.AccessTTL, "lifetime", time.Hour, "how long a token lasts")
	flag.Parse()

	listener, err := net.Listen("tcp", *address)
	if err != nil {
		log.Fatal(err)
	}
	if err := provider.AddMiddleware(func(next http.Handler) http.Handler { return adapt(provider, next) }); err != nil {
		log.Fatal(err)
	}
	if err := provider.Start(listener, nil); err != nil {
		log.Fatal(err)
	}
	select {}
}

// adapt lets a request say who signs on, as JSON in its X-User header, and logs each grant.
func adapt(provider *mockoidc.MockOIDC, next http.Handler) http.Handler {
	return http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		var user mockoidc.MockUser
		if json.Unmarshal([]byte(request.Header.Get("X-User")), &user) == nil {
			provider.QueueUser(&user)
		}
		if request.URL.Path != mockoidc.TokenEndpoint {
			next.ServeHTTP(response, request)
			return
		}
		recorded := httptest.NewRecorder()
		next.ServeHTTP(recorded, request)
		log.Printf("grant %s: %d", request.FormValue("grant_type"), recorded.Code)

		// mockoidc gives the lifetime in nanoseconds, where the standard has seconds.
		answer := map[string]any{}
		_ = json.Unmarshal(recorded.Body.Bytes(), &answer)
		answer["expires_in"] = int(provider.AccessTTL.Seconds())
		response.Header().Set("Content-Type", "application/json")
		response.WriteHeader(recorded.Code)
		_ = json.NewEncoder(response).Encode(answer)
	})
}
