// Runs cert-manager's own controllers for ACME, or its HTTP-01 solver. cert-manager publishes its packages as a Go
// module, and its commands only as images.
package main

import (
	"context"
	"flag"
	"log"
	"time"

	"github.com/cert-manager/cert-manager/pkg/controller"
	"github.com/cert-manager/cert-manager/pkg/issuer/acme/http/solver"
	"k8s.io/klog/v2"

	// Each of these registers itself.
	_ "github.com/cert-manager/cert-manager/pkg/controller/acmechallenges"
	_ "github.com/cert-manager/cert-manager/pkg/controller/acmeorders"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificate-shim/gateways"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificate-shim/ingresses"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificaterequests/acme"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificaterequests/approver"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificates/issuing"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificates/keymanager"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificates/readiness"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificates/requestmanager"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificates/trigger"
	_ "github.com/cert-manager/cert-manager/pkg/controller/issuers"
	_ "github.com/cert-manager/cert-manager/pkg/issuer/acme"
)

func main() {
	var challenge solver.HTTP01Solver
	flag.IntVar(&challenge.ListenPort, "listen-port", 0, "the solver's port")
	flag.StringVar(&challenge.Domain, "domain", "", "the name that the solver answers for")
	flag.StringVar(&challenge.Token, "token", "", "the challenge's token")
	flag.StringVar(&challenge.Key, "key", "", "the challenge's answer")
	image := flag.String("solver-image", "", "run the controllers, whose solver pods get this image")
	flag.Parse()
	if *image == "" {
		log.Fatal(challenge.Listen(klog.Background()))
	}
	log.Fatal(runControllers(*image))
}

func runControllers(solverImage string) error {
	var options controller.ContextOptions
	options.EnableGatewayAPI = true
	options.HTTP01SolverImage = solverImage
	options.ACMEHTTP01SolverRunAsNonRoot = true
	options.DNS01CheckRetryPeriod = 2 * time.Second
	options.MaxConcurrentChallenges = 10
	options.DefaultIssuerKind = "Issuer"
	options.DefaultIssuerGroup = "cert-manager.io"
	options.CertificateRequestMinimumBackoffDuration = time.Hour
	options.CertificateRequestMaximumBackoffDuration = time.Hour

	ctx := context.Background()
	factory, err := controller.NewContextFactory(ctx, options)
	if err != nil {
		return err
	}
	shared, err := factory.Build()
	if err != nil {
		return err
	}
	stopped := make(chan error)
	for _, construct := range controller.Known() {
		one, err := construct(factory)
		if err != nil {
			return err
		}
		go func() { stopped <- one.Run(2, ctx) }()
	}
	shared.SharedInformerFactory.Start(ctx.Done())
	shared.KubeSharedInformerFactory.Start(ctx.Done())
	shared.HTTP01ResourceMetadataInformersFactory.Start(ctx.Done())
	shared.GWShared.Start(ctx.Done())
	return <-stopped
}
