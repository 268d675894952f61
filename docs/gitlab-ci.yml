---
# A job for GitLab. FAIL makes the pipeline red, and INCOMPLETE makes it yellow. The script works in any CI system.
audit:
  script:
    - |
      rm -f quorate-report/report.* quorate-report/index.* quorate-report/junit.xml
      ansible-playbook -i hosts quorate.k8s.audit --become -e quorate_fail_on=never || exit 2
      result=quorate-report/report.json
      [ -e $result ] || result=quorate-report/index.json  # if the inventory sets quorate_cluster
      case $(python3 -c 'import json, sys; print(json.load(sys.stdin)["verdict"])' < $result) in
        pass | warn) exit 0 ;;
        fail) exit 1 ;;
        incomplete) exit 3 ;;
        *) exit 2 ;;
      esac
  variables:
    ANSIBLE_STDOUT_CALLBACK: quorate.k8s.summary
  allow_failure:
    exit_codes: [3]
  artifacts:
    when: always
    paths: ["quorate-report/**/*.html"]
    reports:
      junit: [quorate-report/junit.xml, quorate-report/clusters/*/junit.xml]
