existingSecret: throng-secrets
redis: {url: "rediss://redis.example:6380"}
gateway: {expose: LoadBalancer, serviceAnnotations: {example.com/kind: network}}
