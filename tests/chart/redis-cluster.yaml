existingSecret: throng-secrets
redis: {url: "redis+cluster://throng-cluster@redis-0.redis:6379,redis-1.redis:6379"}
