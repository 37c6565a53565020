existingSecret: throng-secrets
tls: {existingSecret: throng-certificate, serverName: throng.example}
redis: {url: "rediss://redis.example:6380"}
gateway: {expose: LoadBalancer, serviceAnnotations: {example.com/kind: network}}
