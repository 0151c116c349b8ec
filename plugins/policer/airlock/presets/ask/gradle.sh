# shellcheck shell=sh
# An empty build asks for Gradle's well-known repositories, and the user's init scripts then change
# those or add their own.
need gradle
: >settings.gradle
cat >build.gradle <<'GROOVY'
def known = repositories.with { [mavenCentral(), gradlePluginPortal(), google()] }
gradle.projectsEvaluated {
    def all = (repositories + buildscript.repositories).findAll { it.hasProperty('url') }
    all.unique { it.url }.each { repository ->
        println "registry $repository.url"
        def login = repository.configuredCredentials?.with { it instanceof Provider ? it.orNull : it }
        if (login instanceof PasswordCredentials && login.password)
            println "credential password $login.username:$login.password"
        println "probe redirect ${"$repository.url".replaceAll('/$', '')}/junit/junit/4.13/junit-4.13.pom"
        if (!known.any { it.is(repository) })
            println "line allprojects { repositories.maven { url = " +
                    groovy.json.JsonOutput.toJson("$repository.url").replace('$', '\\$') + " } }"
    }
}
GROOVY
gradle --offline --quiet --no-daemon help
