version: "2"

linters:
  enable: [depguard, errorlint, gocritic, misspell, nilerr, revive, unconvert, unparam, usetesting, wastedassign]
  settings:
    depguard:
      # A package imports only the layers below it.
      rules:
        campaign:
          files: ["${base-path}/campaign/**"]
          deny:
            - {pkg: sgl-diffusion-engine/catalog, desc: it is not a lower layer}
            - {pkg: sgl-diffusion-engine/worktree, desc: it is not a lower layer}
            - {pkg: sgl-diffusion-engine/evidence, desc: it is not a lower layer}
            - {pkg: sgl-diffusion-engine/verifier, desc: it is not a lower layer}
            - {pkg: sgl-diffusion-engine/progress, desc: it is not a lower layer}
            - {pkg: sgl-diffusion-engine/controller, desc: it is not a lower layer}
            - {pkg: sgl-diffusion-engine/cmd, desc: it is not a lower layer}
        worktree:
          files: ["${base-path}/worktree/**"]
          deny:
            - {pkg: sgl-diffusion-engine/catalog, desc: it is not a lower layer}
            - {pkg: sgl-diffusion-engine/evidence, desc: it is not a lower layer}
            - {pkg: sgl-diffusion-engine/verifier, desc: it is not a lower layer}
            - {pkg: sgl-diffusion-engine/progress, desc: it is not a lower layer}
            - {pkg: sgl-diffusion-engine/controller, desc: it is not a lower layer}
            - {pkg: sgl-diffusion-engine/cmd, desc: it is not a lower layer}
        evidence:
          files: ["${base-path}/evidence/**"]
          deny:
            - {pkg: sgl-diffusion-engine/catalog, desc: it is not a lower layer}
            - {pkg: sgl-diffusion-engine/verifier, desc: it is not a lower layer}
            - {pkg: sgl-diffusion-engine/progress, desc: it is not a lower layer}
            - {pkg: sgl-diffusion-engine/controller, desc: it is not a lower layer}
            - {pkg: sgl-diffusion-engine/cmd, desc: it is not a lower layer}
        catalog:
          files: ["${base-path}/catalog/**"]
          deny:
            - {pkg: sgl-diffusion-engine/verifier, desc: it is not a lower layer}
            - {pkg: sgl-diffusion-engine/progress, desc: it is not a lower layer}
            - {pkg: sgl-diffusion-engine/controller, desc: it is not a lower layer}
            - {pkg: sgl-diffusion-engine/cmd, desc: it is not a lower layer}
        verifier:
          files: ["${base-path}/verifier/**"]
          deny:
            - {pkg: sgl-diffusion-engine/worktree, desc: it is not a lower layer}
            - {pkg: sgl-diffusion-engine/progress, desc: it is not a lower layer}
            - {pkg: sgl-diffusion-engine/controller, desc: it is not a lower layer}
            - {pkg: sgl-diffusion-engine/cmd, desc: it is not a lower layer}
        progress:
          files: ["${base-path}/progress/**"]
          deny:
            - {pkg: sgl-diffusion-engine/worktree, desc: it is not a lower layer}
            - {pkg: sgl-diffusion-engine/verifier, desc: it is not a lower layer}
            - {pkg: sgl-diffusion-engine/controller, desc: it is not a lower layer}
            - {pkg: sgl-diffusion-engine/cmd, desc: it is not a lower layer}
        controller:
          files: ["${base-path}/controller/**"]
          deny:
            - {pkg: sgl-diffusion-engine/cmd, desc: it is not a lower layer}
        engine-neutral:
          files: ["${base-path}/controller/**", "${base-path}/verifier/*.go", "${base-path}/progress/**", "!${base-path}/controller/engine/diffusion/**", "!${base-path}/controller/engine/engines/**", "!${base-path}/controller/compare/**", "!$test"]
          deny:
            - {pkg: sgl-diffusion-engine/controller/engine/diffusion, desc: use engine.Engine or verifier.Policy}
            - {pkg: sgl-diffusion-engine/verifier/diffusion, desc: use engine.Engine or verifier.Policy}
        store:
          files: ["${base-path}/controller/store/**"]
          deny:
            - {pkg: sgl-diffusion-engine/progress, desc: the store computes no view}
            - {pkg: sgl-diffusion-engine/verifier, desc: the store computes no view}
            - {pkg: sgl-diffusion-engine/catalog, desc: the store computes no view}
        pure:
          files: ["${base-path}/campaign/**", "${base-path}/verifier/**", "!$test"]
          deny:
            - {pkg: os, desc: decisions touch no file or process}
            - {pkg: net, desc: decisions touch no network}
            - {pkg: math/rand, desc: an audit must reach the same decision}
    errcheck:
      # They are deferred on files that were only read, on locks and on temporary directories.
      exclude-functions: [(*os.File).Close, (*go.etcd.io/bbolt.DB).Close, (*net.TCPListener).Close, os.RemoveAll]

formatters:
  enable: [gofmt]
