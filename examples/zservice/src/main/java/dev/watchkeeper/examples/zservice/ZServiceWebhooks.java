package dev.watchkeeper.examples.zservice;

import dev.watchkeeper.Manager;
import dev.watchkeeper.webhook.Webhooks;
import java.util.Optional;

/** Defaults and validates ZServices. */
public final class ZServiceWebhooks {
    private ZServiceWebhooks() {}

    public static Webhooks.Builder of(Manager manager) {
        return Webhooks.builder(manager)
                .mutate(ZService.class, (service, request) -> {
                    ZService.Spec spec = service.getSpec();
                    if (spec != null && spec.replicas() == null) {
                        service.setSpec(new ZService.Spec(spec.image(), 1, spec.port()));
                    }
                })
                .validate(ZService.class, (service, request) -> {
                    String image = image(service);
                    // An object from before this rule can still be changed in other ways, and deleted.
                    if (!image.matches(".*[:@][^/:@]+")
                            && !request.previous().map(ZServiceWebhooks::image).equals(Optional.of(image))) {
                        throw new IllegalArgumentException("spec.image '" + image + "' needs a tag or a digest");
                    }
                    if (image.endsWith(":latest")) {
                        request.warn("the tag latest moves; pin a version");
                    }
                });
    }

    private static String image(ZService service) {
        return service.getSpec() == null ? "" : service.getSpec().image();
    }
}
