package dev.watchkeeper.examples.kotlin

import dev.watchkeeper.Manager
import dev.watchkeeper.controller.Result
import io.fabric8.kubernetes.api.model.Namespaced
import io.fabric8.kubernetes.client.CustomResource
import io.fabric8.kubernetes.client.utils.KubernetesSerialization
import io.fabric8.kubernetes.model.annotation.Group
import io.fabric8.kubernetes.model.annotation.Version
import tools.jackson.databind.json.JsonMapper
import tools.jackson.module.kotlin.kotlinModule

data class GreetingSpec(val name: String, val word: String = "Hello")

data class GreetingStatus(val text: String, val isLoud: Boolean)

@Group("kotlin.example.com")
@Version("v1")
class Greeting : CustomResource<GreetingSpec, GreetingStatus>(), Namespaced

/** Give it to `Cluster.withSerialization`. */
fun serialization() =
    KubernetesSerialization(JsonMapper.builderWithJackson2Defaults().addModule(kotlinModule()).build(), true)

fun install(manager: Manager) {
    manager.controller(Greeting::class.java).reconcile { greeting, context ->
        val (name, word) = greeting.spec
        context.setStatus(GreetingStatus("$word, $name", isLoud = word.endsWith("!")))
        Result.done()
    }
}
