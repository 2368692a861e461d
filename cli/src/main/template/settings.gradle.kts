rootProject.name = "widget-operator"
