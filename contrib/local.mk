EXTRA_DIST += %D%/build %D%/check-layers %D%/lint %D%/packages %D%/run %D%/test \
	.clang-format .clang-tidy .flake8 .gitignore
